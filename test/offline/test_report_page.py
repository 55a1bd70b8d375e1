"""The page, in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from made_recordings import camera, scene, write_bag

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
HOSTILE = "/</script><img src=x onerror=document.title='run'>/* js */"

# Appended to a copy of the page: it works the controls, and leaves what it saw in the document.
VISIT = """<script>
addEventListener("load", async () => {
  const $ = (query) => document.querySelector(query);
  const texts = (query) => [...document.querySelectorAll(query)].map((node) => node.textContent);
  const set = (id, to, event) => { $(id).value = to; $(id).dispatchEvent(new Event(event)); };
  const seen = { title: document.title, cameras: texts("#camera option") };
  seen.rows = texts("#means tr");
  seen.pictures = [...document.images].map((image) => image.naturalWidth);
  seen.charts = texts("#charts figcaption");
  seen.traces = [...document.querySelectorAll("#charts path")].map((p) => p.getAttribute("d"));
  seen.glossary = texts("#glossary tr");
  seen.matches = texts("#matches figcaption");
  seen.dots = $("#matches path:last-child").getAttribute("d").split("M").length - 1;
  seen.worst = texts("#worst small");
  set("#slider", 20, "input");
  seen.divider = $("#divider").offsetLeft / $("#viewer").offsetWidth;
  seen.clip = getComputedStyle($("#before")).clipPath;
  $("#worst button").click();
  seen.caption = $("#caption").textContent;
  const shown = $("#after").src;
  set("#method", "CLAHE", "change");
  seen.switched = [$("#after").src !== shown, $("#means .chosen th").textContent];
  set("#camera", seen.cameras[1], "change");
  seen.notes = texts("#notes li");
  seen.fetched = performance.getEntriesByType("resource").length;
  document.body.replaceChildren(Object.assign(document.createElement("pre"), {
    textContent: JSON.stringify(seen),
  }));
});
</script>"""


def visit(page, profile):
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = [CHROMIUM, *flags, f"--user-data-dir={profile}", "--enable-logging=stderr"]
    ran = subprocess.run(
        [*command, "--dump-dom", page.as_uri()], capture_output=True, text=True, timeout=120
    )
    assert "CONSOLE" not in ran.stderr, ran.stderr
    return json.loads(html.unescape(re.search("<pre>(.*)</pre>", ran.stdout)[1]))


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not on the PATH")
def test_the_page_works_alone_and_shows_names_as_text(run, tmp_path):
    frames = scene(8)
    bag = write_bag(tmp_path, camera(frames, HOSTILE) + camera(frames[:2]), stem="<b>dive&amp;")
    run("evaluate", bag, "-o", tmp_path / "report", "--every", 0)
    page = tmp_path / "alone.html"
    page.write_text((tmp_path / "report" / "report.html").read_text("utf-8") + VISIT, "utf-8")
    seen = visit(page, tmp_path / "profile")

    assert seen["title"].startswith("<b>dive&amp;")
    assert seen["cameras"] == [HOSTILE, "/cam/image_raw"]
    assert seen["fetched"] == 0
    assert set(seen["pictures"]) == {96}
    means = json.loads((tmp_path / "report" / "summary.json").read_text())["cameras"][0]["means"]
    assert seen["rows"][2].startswith(f"realtime{means['realtime']['uiqm']:.2f}")
    titles = ["UIQM ↑", "UCIQE ↑", "LOE ↓", "Flicker ↓", "Matches ↑"]
    assert seen["charts"] == titles
    assert len(seen["traces"]) == 4 * len(titles)
    assert all(re.fullmatch(r"[ML\d. ]+", trace) for trace in seen["traces"])
    assert all(map(str.startswith, seen["glossary"][1:], titles))
    assert seen["matches"][0] == f"raw: {seen['dots']} verified matches"
    assert seen["divider"] == pytest.approx(0.2, abs=0.01)
    assert "80%" in seen["clip"]
    assert all(part in seen["caption"] for part in seen["worst"][0].split(" · "))
    assert seen["switched"] == [True, "CLAHE"]
    assert seen["notes"][0].startswith("Scored 2 of 2 frames")
