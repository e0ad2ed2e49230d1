import pytest

from sparring.reporting.dashboard.server import serving

from toys.firefox import firefox
from toys.synthetic_runs import write_run


@pytest.mark.slow
def test_the_dashboard_draws_and_answers_in_firefox(tmp_path):
    for name in ("one", "two"):
        write_run(tmp_path / "runs" / name)
    with serving(tmp_path / "runs", "127.0.0.1", 0) as address, firefox(tmp_path / "profile") as send:

        def find(path):
            (element,) = send("FindElement", using="xpath", value=path).values()
            return element

        def evaluate(expression):
            return send("ExecuteScript", script=f"return {expression}", args=[])

        send("SetWindowRect", width=1200, height=1600)  # A scroll would close the tooltip.
        send("Navigate", url=address)
        send("ElementSendKeys", id=find("//input[@value='one']"), text=" ")
        find("//figure[.//h3='Rating']//p[@class='legend'][.='two']")
        assert evaluate("document.activeElement.value") == "one"
        send("ElementClick", id=find("//a[.='one']"))
        send("ElementClick", id=find("//figure[.//h3='Who beats whom']//*[.='0.30']"))
        assert send("GetElementText", id=find("//*[@role='tooltip'][h4]")).split()[:5] == [
            "@0",
            "against",
            "@1",
            "Score",
            "0.3",
        ]
        assert evaluate("[...document.querySelectorAll('.chart')].every((each) => each.clientHeight > 100)")
        assert evaluate("getComputedStyle(document.querySelector('.cell')).fill").startswith("oklab")
        assert evaluate("document.documentElement.scrollWidth <= innerWidth")
