# Check that the project has what a worker loads, and precompile it. Run by installer.py.
# Arguments: juliacall's version, then name=uuid for each package.

v"1.10" <= VERSION || error("this is Julia $VERSION, which is too old")

const RIVALS = split(ENV["ADBENCH_JULIA_PACKAGES"])

function version_of(id)
    project = joinpath(dirname(dirname(Base.locate_package(id))), "Project.toml")
    return get(Base.parsed_toml(project), "version", "unknown")
end

function main(juliacall, needed...)
    ids = [Base.PkgId(Base.UUID(uuid), name) for (name, uuid) in split.(needed, "=")]
    function usable(id)
        Base.locate_package(id) === nothing && return false
        id.name in ["PythonCall"; RIVALS] && Base.identify_package(id.name) != id && return false
        return id.name != "PythonCall" || version_of(id) == juliacall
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
            println("progress Precompiling $name in Julia, which happens once and takes a few minutes")
            flush(stdout)
            # Loading PythonCall would start a Python.
            name == "PythonCall" && Base.compilecache(id)
        end
    end
    id = Base.identify_package("ADBench")
    package = Base.require(id)
    println("file ", Base.pkgorigins[id].cachepath)
    isempty(RIVALS) && return
    println("progress Precompiling adbench's part for $(RIVALS[end])")
    flush(stdout)
    foreach(name -> Base.require(Main, Symbol(name)), RIVALS)
    extension = Base.invokelatest(() -> package.extension(Symbol(RIVALS[end])))
    extension === nothing && error("ADBench's extension for $(RIVALS[end]) did not load")
    println("file ", Base.pkgorigins[Base.PkgId(extension)].cachepath)
end

main(ARGS...)
