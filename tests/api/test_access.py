import asyncio
import re
import socket
from pathlib import Path

import httpx
import pytest
from adbench.api import limits
from adbench.api.app import create_app
from adbench.api.server import serve
from adbench.api.service import Service

from adbench.errors import InputError
from adbench.store import Store


class Direct(httpx.BaseTransport):
    def __init__(self, app):
        self.transport = httpx.ASGITransport(app)

    def handle_request(self, request):
        async def exchange():
            response = await self.transport.handle_async_request(request)
            return httpx.Response(
                response.status_code, headers=response.headers, content=await response.aread()
            )

        return asyncio.run(exchange())


@pytest.fixture
def client_of(tmp_path):
    """The application alone, with no socket."""
    service = Service(Store(tmp_path), None, 1)
    return lambda token=None: httpx.Client(
        transport=Direct(create_app(service, token)), base_url="http://127.0.0.1:8000"
    )


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "site.example"}, 403),
        ({"Host": "localhost.site.example:8000"}, 403),
        ({"Host": "127.0.0.1.site.example"}, 403),
        ({"Host": "127.0.0.1:8000@site.example"}, 403),
        ({"Host": "0.0.0.0:8000"}, 403),
        ({"Host": ""}, 403),
        ({"Origin": "http://127.0.0.1:8000"}, 200),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "https://site.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
    ],
)
def test_host_and_origin(client_of, headers, status):
    client = client_of()
    assert client.get("/runs", headers=headers).status_code == status
    assert client.post("/benchmark", content="", headers=headers).status_code == (
        422 if status == 200 else 403
    )


def test_every_route_but_the_page_and_health_needs_the_token(client_of):
    client, right = client_of("sesame"), {"Authorization": "bearer sesame"}
    document = client.get("/openapi.json", headers=right).json()
    for path, operations in {**document["paths"], "/openapi.json": {"get": {"security": True}}}.items():
        for method, operation in operations.items():
            for given in (b"", b"Bearer sesam", b"Bearer sesame1", b"Basic sesame", b"Bearer \xe9"):
                response = client.request(method, path, headers={"Authorization": given})
                assert response.status_code == (200 if path == "/health" else 401)
            assert ("security" in operation) == (path != "/health")
    assert client.get("/").status_code == 200
    assert client.get("/runs", headers=right | {"Host": "lab.example"}).status_code == 200
    assert client.get("/runs", headers=right | {"Origin": "https://site.example"}).status_code == 403


def test_a_form_cannot_start_a_run(client_of):
    response = client_of().post(
        "/benchmark", content='{"problem_id": "loglik"}', headers={"Content-Type": "text/plain"}
    )
    assert response.status_code == 422 and "Content-Type: application/json" in response.text


@pytest.mark.parametrize("declared", [True, False])
def test_a_body_over_the_limit(server, declared):
    pieces = [b" " * (1 << 20)] * (limits.BODY_BYTES >> 20) + [b"{}"]
    body = b"".join(pieces) if declared else iter(pieces)
    response = server.http.post("/benchmark", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 413 and "16 MiB" in response.text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        *(({"host": host}, "needs a token") for host in ("0.0.0.0", "::", "", "192.0.2.1", "lab.example")),
        ({"host": "0.0.0.0", "token": ""}, "cannot be empty"),
        ({"token": "two words"}, "no spaces"),
        ({"port": 70_000}, "from 0 to 65535"),
        ({"queue_limit": 0}, "at least 1"),
    ],
)
def test_bad_options_are_refused_before_any_socket_is_made(monkeypatch, tmp_path, options, words):
    monkeypatch.setattr(socket, "socket", lambda *_, **__: pytest.fail("a socket was made"))
    with pytest.raises(InputError, match=words):
        serve(out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_port_in_use(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match=r"in use.* --port"):
        serve(port=taken.getsockname()[1], out=tmp_path)


def test_a_problems_folder_that_is_not_there(tmp_path):
    with pytest.raises(InputError, match="absent is not a folder"):
        serve(port=0, out=tmp_path, problems=tmp_path / "absent")


def test_the_manual_names_every_route_and_field(client_of):
    manual = (Path(__file__).parents[2] / "docs" / "http.md").read_text()
    document = client_of().get("/openapi.json").json()
    words = set(re.findall(r"[\w.]+", " ".join(re.findall(r"`([^`\n]+)`", manual))))
    fields = [
        *document["components"]["schemas"]["RunRequest"]["properties"],
        *document["components"]["schemas"]["SweepRequest"]["properties"],
    ]
    assert {path.rpartition("/")[2].strip("{}") for path in document["paths"]} | set(fields) <= words
