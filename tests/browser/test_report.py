from tests.browser.looking import assert_usable, on_both_devices
from tests.recordings import make_records, write_lines


@on_both_devices
def test_the_report_fits_and_follows_the_theme(demur, tmp_path, visit, device):
    demur("evaluate", write_lines(tmp_path / "records.jsonl", make_records(100)), "--html", "report.html")
    page = visit(None, (tmp_path / "report.html").as_uri(), device)
    page.click("summary")
    assert_usable(page)
    assert page.evaluate("[...document.querySelectorAll('.scroll')].every(box => box.scrollWidth <= box.clientWidth)")
    is_white = page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    assert is_white == (device["color_scheme"] == "light")
