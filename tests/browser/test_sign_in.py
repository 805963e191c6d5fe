import pytest

from analytics.study.study import Study
from dashboard.storage import links
from dashboard.storage.store import Store
from tests.browser.assertions import expect
from tests.browser.identity_provider import IdentityProvider
from tests.browser.server_process import Server, create_saved_analysis

PASSWORD = "柑橘 & a long password"


def assert_signed_out(page):
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    expect(page.get_by_test_id("stSidebarNavLink")).to_have_count(0)
    assert "customers" not in page.content()


@pytest.mark.usefixtures("chromium")
def test_password_is_required_except_for_links_and_session_survives_restart(scratch_home, open_page):
    arguments = ["serve", "--public-url", "http://localhost:{port}/team"]
    with Server(scratch_home, arguments, {"PONKAN_PASSWORD": PASSWORD}) as server:
        saved, url = create_saved_analysis(server), f"http://localhost:{server.port}/team"
        link = links.create_link(Store("local"), saved.id, Study(saved.source, saved.analysis), "tree", with_data=True)

        reader_page = open_page(f"{url}/?share={link.token}")
        expect(reader_page.get_by_role("heading", level=1)).to_have_text("Tree")
        reader_page.get_by_role("button", name="Continue in a copy").click()
        assert_signed_out(reader_page)
        assert len(Store("local").list_entries()) == 1

        page = open_page(f"{url}/analyses?analysis={saved.id}")
        assert_signed_out(page)
        page.get_by_label("Team password").fill("a wrong password")
        page.keyboard.press("Enter")
        expect(page.get_by_text("That is not the password")).to_be_visible()
        assert_signed_out(page)
        page.get_by_label("Team password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.get_by_text("open now")).to_be_visible()

        server.restart()
        page.reload()
        expect(page.get_by_text("open now")).to_be_visible()
        page.get_by_role("button", name="Import").click()
        upload = {"name": "a.ponkan", "mimeType": "application/zip", "buffer": b"a signed-in user may upload"}
        page.locator("input[type=file]").set_input_files(upload)
        expect(page.get_by_text("not a Ponkan analysis file")).to_be_visible()
        page.reload()
        page.get_by_role("button", name="Sign out").click()
        assert_signed_out(page)


@pytest.mark.usefixtures("chromium")
def test_oidc_users_see_only_their_own_analyses(scratch_home, open_page):
    with IdentityProvider() as provider, Server(scratch_home, ["serve"], provider.environment) as server:
        url = f"{server.url}/analyses?analysis={create_saved_analysis(server, f'{provider.url}#first').id}"
        for user, expected_text in [("first", "open now"), ("second", "was deleted, or is not yours")]:
            page = open_page(url, extra_origins=[provider.url])
            assert_signed_out(page)
            page.get_by_role("button", name="Sign in").click()
            page.locator("input[name=user]").fill(user)
            page.keyboard.press("Enter")
            expect(page.get_by_test_id("stSidebarNavLink").first).to_be_visible()
            page.goto(url)
            expect(page.get_by_text(expected_text)).to_be_visible()
        expect(page.get_by_text("Nothing is saved yet")).to_be_visible()
        page.get_by_role("button", name="Sign out").click()
        assert_signed_out(page)


@pytest.fixture(params=["password", "oidc"])
def team_server(request, chromium, scratch_home):
    """Yield a team server, the owner of its analyses, the extra origins to allow, and a sign-in function."""

    def sign_in(page):
        if request.param == "oidc":
            page.get_by_role("button", name="Sign in").click()
        page.locator("input[name=user], input[name=password]").fill("first" if request.param == "oidc" else PASSWORD)
        page.keyboard.press("Enter")
        expect(page.get_by_test_id("stSidebarNavLink").first).to_be_visible()

    with IdentityProvider() as provider:
        environment = provider.environment if request.param == "oidc" else {"PONKAN_PASSWORD": PASSWORD}
        with Server(scratch_home, ["serve"], environment) as server:
            yield server, f"{provider.url}#first" if request.param == "oidc" else "local", [provider.url], sign_in


def test_sign_out_invalidates_other_tabs_uploads_and_cookie(team_server, open_page):
    server, owner, origins, sign_in = team_server
    create_saved_analysis(server, owner)
    page = open_page(server.url, extra_origins=origins)
    sign_in(page)
    with page.expect_response(lambda response: response.request.method == "PUT") as upload:
        page.locator("input[type=file]").set_input_files(server.working_directory / "data" / "textbook_churn.csv")
    assert upload.value.ok
    expect(page.get_by_role("button", name="Build the tree")).to_be_visible()
    cookies, other_page = page.context.cookies(), page.context.new_page()
    other_page.goto(f"{server.url}/analyses")
    expect(other_page.get_by_role("button", name="Export").first).to_be_visible()

    page.goto(f"{server.url}/analyses")
    page.get_by_role("button", name="Sign out").click()
    assert_signed_out(page)
    assert_signed_out(other_page)
    page.context.add_cookies(cookies)
    page.goto(f"{server.url}/analyses")
    assert_signed_out(page)
    replayed_upload = page.request.put(upload.value.url, headers=upload.value.request.headers, data="a,b")
    assert (replayed_upload.status, replayed_upload.text()) == (403, "Forbidden")
    sign_in(page)
    expect(page.get_by_role("button", name="Export")).to_have_count(2)


def test_continue_in_a_copy_survives_signing_in(team_server, open_page):
    server, owner, origins, sign_in = team_server
    saved = create_saved_analysis(server, "colleague")
    link = links.create_link(Store("colleague"), saved.id, Study(saved.source, saved.analysis), "tree", with_data=True)
    page = open_page(f"{server.url}/?share={link.token}", extra_origins=origins)
    page.get_by_role("button", name="Continue in a copy").click()
    sign_in(page)
    expect(page.get_by_role("button", name="Build the tree")).to_be_visible()
    assert len(Store(owner).list_entries()) == 1
