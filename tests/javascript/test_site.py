"""The client on a site of several pages, in Chromium and Firefox. No timer sends events here unless a test says so."""

from uuid import uuid4

import pytest

from tests.javascript.browsers import eventually, first_tab
from tests.javascript.sites import Proxy, Site
from tests.service.servers import Server

SAVED = "return Object.keys(localStorage).filter((key) => key.startsWith('forehint:event')).length"
NO_STORAGE = {
    "full": "for (let n = 1 << 22; n; n >>= 1) try { localStorage.setItem(n, 'x'.repeat(n)) } catch {}",
    "blocked": "Object.defineProperty(window, 'localStorage', { get() { throw new DOMException('Denied') } })",
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Site() as site, Server(tmp_path_factory.mktemp("site") / "data", "--allow-origin", site.url) as service:
        yield site, service


@pytest.fixture(scope="module", params=["chromium", "firefox-esr"])
def home(request, shared, tmp_path_factory):
    with first_tab(request.param, shared[0], tmp_path_factory.mktemp("profile")) as page:
        yield page


@pytest.fixture
def site(shared, home):
    site, service = shared
    before = len(site.pages)
    with Proxy(service) as proxy:
        site.start_test(proxy, uuid4().hex)
        yield site
        for page in site.pages[before:]:
            if page.is_open:
                page.close("window.hints?.close()")
        proxy.released.set()
        home.run("localStorage.clear()")


def click(page, name):
    return page.leave(f"[...document.links].find((link) => link.textContent === '{name}').click()")


def flushed(page):
    eventually(lambda: page.run("return hints.flush()"), True)


def steps(count):
    return [f"step {n}" for n in range(count)]


def test_link_clicks_are_stored_in_one_session_even_the_one_that_leaves_the_site(site, home):
    page = home.open("/a")
    for name in "bcabc":
        page = click(page, name)
    assert page.run("return hints.next({ k: 1 })")[0]["label"] in "abc"
    click(page, "away")
    eventually(site.stored, [*"bcabc", "away"])
    assert len(set(site.stored(key="session"))) == 1
    assert site.reported == []


def test_clicks_made_before_any_token_has_come_are_kept(site, home):
    site.token_gate.clear()
    page = click(click(home.open("/a"), "b"), "c")
    assert site.stored() == []
    site.token_gate.set()
    eventually(site.stored, ["b", "c"])
    eventually(lambda: page.run(SAVED), 0)


@pytest.mark.parametrize("fault", ["expired", "error page", "another user's"])
def test_a_bad_token_is_replaced(site, home, fault):
    bad = {"expired": "old", "error page": "<html>\n<h1>502</h1>", "another user's": site.token_for("ben")}
    site.tokens = [bad[fault]]
    page = home.open("/a")
    page.run("hints.track('first')")
    flushed(page)
    assert (site.tokens, site.stored(), site.reported) == ([], ["first"], [])


@pytest.mark.parametrize("mode", ["down", "deaf"])
def test_events_outlast_an_outage_and_the_tab_and_are_stored_once(site, home, mode):
    site.proxy.mode = mode
    page = click(click(home.open("/a"), "b"), "c")
    assert page.run("hints.track('last'); return hints.flush()") is False
    page.close()
    site.proxy.mode = "up"
    page = home.open("/a")
    eventually(lambda: page.run(SAVED), 0)
    assert (site.stored(), site.reported) == (["b", "c", "last"], [])


def test_a_burst_just_before_leaving_the_site_is_stored(site, home):
    page = home.open("/a")
    page.run("await hints.next()")
    page.leave("for (let n = 0; n < 250; n++) hints.track(`step ${n}`); away.click()")
    eventually(site.stored, [*steps(250), "away"])


def test_what_exceeds_the_keepalive_limit_follows_from_the_next_page(site, home):
    page = home.open("/a")
    page.run("await hints.next(); for (let n = 0; n < 50; n++) hints.track(`step ${n}`, { state: 'é '.repeat(900) })")
    page = page.leave("away.click()")
    eventually(lambda: bool(site.stored()), True)
    assert len(site.stored()) < 50
    page.leave("location = '/a'")
    eventually(site.stored, [*steps(50), "away"])


def test_events_from_the_sites_own_leaving_handlers_are_stored(site, home):
    page = home.open("/a")
    page.run("""await hints.next();
        document.addEventListener("visibilitychange", () => document.hidden && hints.track("document"));
        addEventListener("visibilitychange", () => document.hidden && hints.track("window"));
        addEventListener("pagehide", () => hints.track("pagehide"));""")
    page.leave("away.click()")
    eventually(lambda: sorted(site.stored()), ["away", "document", "pagehide", "window"])


def test_a_page_from_the_back_forward_cache_catches_up(site, home):
    page = home.open("/a")
    page.run("await hints.next()")
    page = page.leave("location = '/b'")
    page.run("hints.track('old'); hints.end(); await hints.flush()")
    site.proxy.mode = "down"
    assert page.run("hints.track('new'); return hints.flush()") is False
    page = page.leave("history.back()")
    assert page.persisted
    site.proxy.mode = "up"
    page.run("hints.track('back')")
    flushed(page)
    assert site.stored() == ["old", None, "new", "back"]
    old, end, new, back = site.stored(key="session")
    assert old == end != new == back


def test_two_tabs_share_a_session_and_lose_nothing(site, home):
    site.proxy.mode = "down"
    tabs = home.open("/a"), home.open("/b")
    for n in range(6):
        tabs[n % 2].run(f"hints.track('step {n}')")
        eventually(lambda n=n: tabs[1 - n % 2].run(SAVED), n + 1)
    tabs[0].close()
    site.proxy.mode = "up"
    flushed(tabs[1])
    assert site.stored() == steps(6)
    assert len(set(site.stored(key="session"))) == 1


def test_events_wait_for_their_own_user(site, home):
    ana, ben = site.user, f"after {site.user}"
    site.proxy.mode = "down"
    page = home.open("/a")
    session = page.run("hints.track('private'); await hints.flush(); return hints.session")
    site.token_gate.clear()
    page = page.leave("hints.close(); location = '/b'")
    site.sign_in(ben)  # in another tab, so this page of hers gets his token
    site.token_gate.set()
    site.proxy.mode = "up"
    eventually(lambda: site.reported, [("token", "private")])
    page = page.leave("location = '/c'")
    assert page.run("hints.track('his'); await hints.flush(); return hints.session") != session
    assert site.stored(ben) == ["his"]  # hers may be there too, if what her page sent on leaving came late
    site.sign_in(ana)
    page.leave("location = '/a'")
    eventually(site.stored, ["private"])


def test_a_site_that_clears_its_storage_loses_nothing(site, home):
    page = home.open("/a")
    page.run("hints.track('first'); localStorage.clear(); hints.track('second')")
    flushed(page)
    assert site.stored() == ["first", "second"]


@pytest.mark.parametrize("cause", [*NO_STORAGE, "persist"])
def test_without_storage_events_are_stored_or_reported(site, home, cause):
    site.before, site.options["persist"] = NO_STORAGE.get(cause, ""), cause != "persist"
    page = home.open("/a")
    page.run("hints.track('sent')")
    flushed(page)
    site.proxy.mode = "down"
    click(page, "away")
    eventually(lambda: site.reported, [("unconfirmed", "away")])
    assert site.stored() == ["sent"]


def test_old_events_expire_and_an_idle_session_ends(site, home):
    site.proxy.mode = "down"
    page = home.open("/a")
    session = page.run("hints.track('stale'); return hints.session")
    site.before = "const now = Date.now; Date.now = () => now() + 31 * 86_400_000"
    page = page.leave("location = '/b'")
    eventually(lambda: site.reported, [("expired", "stale")])
    assert page.run("return hints.session") != session
    assert page.run(SAVED) == 0


@pytest.mark.parametrize(("mode", "code"), [("down", "network"), ("hung", "timeout")])
def test_questions_fail_when_the_service_does(site, home, mode, code):
    site.proxy.mode = mode
    site.options |= {"timeout": 100} if mode == "hung" else {}
    assert home.open("/a").run("hints.track('x'); return hints.next().catch((error) => error.code)") == code
