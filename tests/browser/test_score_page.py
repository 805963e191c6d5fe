import io

import pandas as pd

from tests.browser import page_actions
from tests.browser.assertions import expect
from tests.browser.server_process import ROOT

CHURN = ROOT / "data" / "mlc_churn.csv"


def test_invalid_field_blocks_download_until_confirmed(page, tmp_path):
    page_actions.upload_table(page, CHURN)
    page_actions.go_to_page(page, "score")
    expect(page.get_by_text("The file needs these columns")).to_contain_text("total_day_minutes")
    frame = pd.read_csv(CHURN).tail(900)
    frame.assign(total_day_minutes=None).to_csv(tmp_path / "blank.csv", index=False)
    frame.assign(total_day_minutes=frame["total_day_minutes"] * 60).to_csv(tmp_path / "seconds.csv", index=False)

    page.locator("input[type=file]").set_input_files(tmp_path / "blank.csv")
    expect(page.get_by_text("total_day_minutes is empty in 100.0% of rows")).to_be_visible()
    expect(page.get_by_role("button", name="Scored file (CSV)")).to_have_count(0)
    page_actions.click_text(page, "Score it anyway")
    expect(page.locator(".pk-lead")).to_contain_text("unreliable, because of these fields: total_day_minutes")
    scored = pd.read_csv(io.BytesIO(page_actions.download_file(page, "Scored file (CSV)")))
    assert len(scored) == 900 and scored["probability"].between(0, 1).all()

    page.locator("input[type=file]").set_input_files(tmp_path / "seconds.csv")
    expect(page.get_by_text("total_day_minutes seems to be on another scale")).to_be_visible()
    expect(page.get_by_role("checkbox", name="Score it anyway")).not_to_be_checked()
    expect(page.get_by_role("button", name="Scored file (CSV)")).to_have_count(0)
