import io
import re
import zipfile
from dataclasses import replace

import pytest

from analytics.errors import DataError
from analytics.report.html import to_html
from analytics.report.workbook import to_workbook
from analytics.study.study import Study
from analytics.tables.settings import RowFilter
from dashboard.storage import links
from dashboard.storage.database import open_transaction
from dashboard.storage.store import Store

ID_PATTERN = re.compile(r"ZQX\d|13,?977,?7")


def read_link_row(link):
    with open_transaction() as database:
        return str(tuple(database.execute("SELECT * FROM links WHERE token = ?", [link.token]).fetchone()))


def test_a_link_is_frozen_in_both_languages(store, saved, study):
    link = links.create_link(store, saved.id, study, "rules")
    before = links.load_report(link.token, "en")
    store.save_analysis(replace(saved, analysis=study.analysis.with_setting("model.max_depth", 1), model_file=None))
    links._load_reports.cache_clear()
    assert links.load_report(link.token, "en") == before
    assert links.load_report(link.token, "zh_CN").sections[0].title == "摘要"
    assert links.find_link(link.token).step == "rules" and len(link.token) >= 32


CHANGES = {
    "nothing": lambda preparation: preparation,
    "a filter on a text ID": lambda preparation: preparation.but(
        filters=[RowFilter(field="customer_id", categories=("ZQX5001", "ZQX5002"), exclude=True)]
    ),
    "a filter on a numeric ID": lambda preparation: preparation.but(
        filters=[RowFilter(field="phone", low=13_977_700_070)]
    ),
    "an ignored ID": lambda preparation: preparation.changing("customer_id", role="ignored").changing(
        "phone", role="ignored"
    ),
    "an ID as a missing code": lambda preparation: preparation.changing("customer_id", missing_codes=("ZQX5003",)),
    "a numeric ID as a category": lambda preparation: preparation.changing("phone", kind="category"),
    "merged IDs": lambda preparation: preparation.changing("customer_id", merges=(("ZQX5003", "ZQX5004"),)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_default_link_holds_no_id(store, saved, study, change):
    changed = study.under(study.analysis.but(preparation=CHANGES[change](study.analysis.preparation)))
    assert not ID_PATTERN.findall(read_link_row(links.create_link(store, saved.id, changed, "tree")))


def test_a_default_links_downloads_hold_no_id(store, saved, study):
    report = links.load_report(links.create_link(store, saved.id, study, "tree").token, "en")
    workbook = zipfile.ZipFile(io.BytesIO(to_workbook(report)))
    texts = [workbook.read(name).decode() for name in workbook.namelist() if name.endswith(".xml")]
    assert not ID_PATTERN.findall("".join([*texts, to_html(report)]))


@pytest.mark.parametrize("name", ["customer_id", "phone"])
def test_an_id_that_is_an_input_but_is_not_tested_is_not_shown(store, saved, study, name):
    changed = study.under(study.analysis.but(preparation=study.analysis.preparation.changing(name, role="input")))
    link = links.create_link(store, saved.id, changed, "tree")
    assert not link.shows_values and not ID_PATTERN.findall(read_link_row(link))


def test_a_tested_private_field_needs_consent_for_each_link(store, saved, customers, tmp_path):
    referrers = [f"ZQX{index // 6}" for index in range(600)]
    frame = customers.assign(referrer=referrers, churn=["yes" if index // 6 % 2 else "no" for index in range(600)])
    frame.to_csv(tmp_path / "t.csv", index=False)
    analysis = saved.analysis.with_setting("screening.overrules", (("referrer", True),)).with_setting(
        "partition.by_customer", False
    )
    analysis = analysis.but(preparation=analysis.preparation.changing("referrer", role="input"))
    study = Study(tmp_path / "t.csv", analysis.but(disclosed_fields=["referrer"]))
    with pytest.raises(DataError, match="referrer"):
        links.create_link(store, saved.id, study, "tree")
    assert not links.list_links(store, saved.id)
    link = links.create_link(store, saved.id, study, "tree", show_values=True)
    assert links.find_link(link.token).shows_values and not link.with_data
    assert re.search(r"ZQX\d{1,3}\b", read_link_row(link)) and "ZQX5001" not in read_link_row(link)


def test_only_a_link_with_data_gives_a_copy(store, saved, study):
    reader = Store("second")
    with pytest.raises(DataError, match="results only"):
        links.copy_shared_analysis(reader, links.create_link(store, saved.id, study, "tree").token)
    link = links.create_link(store, saved.id, study, "tree", with_data=True)
    store.save_analysis(replace(saved, analysis=study.analysis.but(question="later")))
    copy = links.copy_shared_analysis(reader, link.token)
    assert (copy.analysis, copy.model_file) == (saved.analysis, saved.model_file)
    reader.delete_analysis(copy.id)
    assert store.open_analysis(saved.id).analysis.question == "later"


def test_only_the_owner_shares_lists_and_revokes(store, saved, study):
    link, other = links.create_link(store, saved.id, study, "tree"), Store("second")
    links.revoke_link(other, link.token)
    for attempt in (
        lambda: links.list_links(other, saved.id),
        lambda: links.create_link(other, saved.id, study, "tree"),
    ):
        with pytest.raises(DataError, match="not yours"):
            attempt()
    assert links.list_links(store, saved.id) == [link]


@pytest.mark.parametrize("end", ["revoke", "delete"])
def test_a_link_ends_when_revoked_or_when_its_analysis_is_deleted(store, saved, study, end):
    token = links.create_link(store, saved.id, study, "tree", with_data=True).token
    links.load_report(token, "en")
    links.revoke_link(store, token) if end == "revoke" else store.delete_analysis(saved.id)
    for attempt in (lambda: links.load_report(token, "en"), lambda: links.copy_shared_analysis(store, token)):
        with pytest.raises(DataError, match="revoked"):
            attempt()
