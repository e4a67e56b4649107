# Check that the project has what a worker loads, and precompile it. Run by installer.py.
# Arguments: juliacall's version, then name=uuid for each package.

v"1.10" <= VERSION || error("this is Julia $VERSION, which is too old")

function version_of(id)
    project = joinpath(dirname(dirname(Base.locate_package(id))), "Project.toml")
    return get(Base.parsed_toml(project), "version", "unknown")
end

function main(juliacall, needed...)
    ids = [Base.PkgId(Base.UUID(uuid), name) for (name, uuid) in split.(needed, "=")]
    function usable(id)
        Base.locate_package(id) === nothing && return false
        return id.name != "PythonCall" || (Base.identify_package(id.name) == id && version_of(id) == juliacall)
    end
    lacking = filter(!usable, ids)
    foreach(id -> println("missing ", id.name), lacking)
    isempty(lacking) || return
    println("version Julia ", VERSION)
    foreach(id -> println("version ", id.name, " ", version_of(id)), ids)
    foreach(id -> println("file ", Base.locate_package(id)), ids)
    for name in ("PythonCall", "ADBench")
        id = Base.identify_package(name)
        if !Base.isprecompiled(id)
            println("@progress Precompiling $name in Julia, which happens once and takes a few minutes")
            flush(stdout)
            # Loading PythonCall would start a Python.
            name == "PythonCall" && Base.compilecache(id)
        end
    end
    id = Base.identify_package("ADBench")
    Base.require(id)
    println("file ", Base.pkgorigins[id].cachepath)
end

main(ARGS...)
