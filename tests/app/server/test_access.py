import json
from urllib.parse import urlsplit

import httpx
import pytest
from server_support import alternating, ask, served

from kcmc.app.server.access import Access
from kcmc.errors import InputError


@pytest.mark.parametrize("host", ["0.0.0.0", "::"])
@pytest.mark.parametrize("key", [None, ""])
def test_any_address_but_loopback_needs_a_key(host, key):
    with pytest.raises(InputError, match="KCMC_API_KEY"):
        Access(host, key)


def test_a_key_that_no_client_could_send_is_refused():
    with pytest.raises(InputError, match="ASCII"):
        Access(api_key="clé")


def test_a_port_in_use_is_a_clear_error(url):
    with pytest.raises(InputError, match="--port"):
        Access().listen(urlsplit(url).port)


def test_with_a_key_only_its_holders_get_replies(bot):
    with served(bot, "right") as url:
        for wrong in (b"Bearer wrong", b"Bearer", b"Basic right", b"right", b"Bearer \xe9"):
            assert ask(url, "Hello", headers={"Authorization": wrong}).status_code == 401
        assert httpx.get(f"{url}/v1/models").status_code == 401
        assert httpx.get(f"{url}/health").json() == {"status": "ok"}
        behind_a_proxy = {"Authorization": "Bearer right", "Host": "bot.example"}
        assert ask(url, "Hello", headers=behind_a_proxy).status_code == 200


def test_a_site_that_points_its_name_at_loopback_is_refused(url):
    assert ask(url, "Hello", headers={"Host": "site.example"}).status_code == 400
    assert ask(url, "Hello", headers={"Host": "localhost:8000"}).status_code == 200


@pytest.mark.parametrize("kind", [None, "text/plain", "text/plain; application/json"])
def test_what_another_site_can_post_unasked_is_refused(url, kind):
    body, headers = json.dumps({"messages": alternating("Hello")}), {"Content-Type": kind}
    response = httpx.post(f"{url}/v1/chat/completions", content=body, headers=kind and headers)
    assert response.status_code == 415


def test_no_other_site_is_given_consent(url):
    asking = {"Origin": "http://site.example", "Access-Control-Request-Method": "POST"}
    response = httpx.options(f"{url}/v1/chat/completions", headers=asking)
    assert "access-control-allow-origin" not in response.headers
