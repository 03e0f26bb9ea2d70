"""HOTA, MOTA and IDF1 on the three MOTChallenge sequences, for each detector, tracker and appearance model."""

from harness import DATA, EXTRA, PEER, evaluate, scratch, sitewatch

from sitewatch.cli.terminal import table

SEQUENCES = [DATA / "tracking" / name for name in ("PETS09-S2L1", "TUD-Campus", "MOT16-09")]
VARIANTS = {"default": [], "colour histograms": ["--appearance", "colours"], "deep-sort": ["--tracker", "deep-sort"]}

rows = []
for detector, people in (("shipped", []), ("yolov5n", ["--people", PEER])):
    for variant, flags in VARIANTS.items():
        with scratch() as out:
            sitewatch("watch", *SEQUENCES, "--out", out, "--no-render", "--no-second-look", *people, *flags, *EXTRA)
            truths = [part for sequence in SEQUENCES for part in ("--truth", sequence / "gt.txt")]
            *each, mean = evaluate("tracks", *(out / sequence.name for sequence in SEQUENCES), *truths).values()
        rows.append([detector, variant, *(scores["hota"] for scores in each), mean["hota"], mean["mota"], mean["idf1"]])
table(("detector", "tracker", *(sequence.name for sequence in SEQUENCES), "mean HOTA", "MOTA", "IDF1"), rows)
