"""What kgen bench and the suite's report write, as other parsers read it. Speed is not tested."""

import csv
import io
import json
import math
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "benchmarks"))
import report
from suite import KGEN, ROOT

SVG = "{http://www.w3.org/2000/svg}"
QUICK = ("--runs", "3", "--no-roofline")
PROGRAMS = {
    "twice.kir": "func twice(x: f32[rows, 4]) { return x + x }",
    "mixed.kir": "func f(a: f32[64, 64]) { return sort(a @ a) }",
    "broken.kir": "func f(",
}


class InFolder(unittest.TestCase):
    """The tests of a class share a folder and its cache, and so one measurement of the roofline."""

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for name, text in PROGRAMS.items():
            (cls.folder / name).write_text(text)

    def kgen(self, *words, status=0, **settings):
        environment = os.environ | {"KGEN_CACHE": "on", "KGEN_CACHE_DIR": "cache"} | settings
        done = subprocess.run(
            [KGEN, *words], cwd=self.folder, env=environment, capture_output=True, check=False
        )
        self.errors = done.stderr.decode(errors="replace")
        self.assertEqual(done.returncode, status, self.errors)
        return done.stdout.decode()

    def bench(self, *words, **more):
        return self.kgen("bench", "--device", "cpu", *words, **more)

    def lines(self, *words, **more):
        return [json.loads(line) for line in self.bench("--json", *words, **more).split("\n")[:-1]]

    def assert_close(self, got, wanted):
        self.assertTrue(math.isclose(got, wanted, rel_tol=1e-5), f"{got} is not {wanted}")

    def assert_consistent(self, line):
        spread = [line[f"{key}_ms"] for key in ("min", "p25", "median", "p75", "max")]
        self.assertEqual(spread, sorted(spread))
        kernels, least_ms = line["per_kernel"], 0
        self.assertEqual(sum(kernel["launches"] for kernel in kernels), line["kernels"])
        for part in filter(lambda part: part["median_ms"] > 0, [line, *kernels]):
            self.assert_close(part["gb_per_s"], part["bytes"] / part["median_ms"] / 1e6)
            self.assert_close(part["gflop_per_s"], part["flops"] / part["median_ms"] / 1e6)
        for kernel in kernels:
            moving = kernel["bytes"] / line["peak_gb_per_s"] / 1e6
            computing = (
                kernel["flops"] / line["peak_gflop_per_s"].get(kernel["dtype"], math.inf) / 1e6
            )
            self.assertEqual(kernel["bound"], "compute" if computing > moving else "memory")
            if kernel["median_ms"] > 0:
                self.assert_close(
                    kernel["roofline_share"] * kernel["median_ms"], max(moving, computing)
                )
            least_ms += max(moving, computing)
        for key in ("bytes", "flops"):
            self.assertEqual(line[key], sum(kernel[key] for kernel in kernels))
        self.assert_close(line["roofline_share"] * line["median_ms"], least_ms)


class Reports(InFolder):
    def test_rates_follow_from_times_and_explains_figures(self):
        (line,) = self.lines("mixed.kir", "--runs", "7")
        self.assert_consistent(line)
        self.assertEqual((line["file"], line["device"], line["runs"]), ("mixed.kir", "cpu", 7))
        explained = json.loads(self.kgen("explain", "mixed.kir", "--json"))["kernels"]
        self.assertEqual(
            [(k["kernel"], k["bytes"], k["flops"]) for k in line["per_kernel"]],
            [(k["name"], k["bytes_read"] + k["bytes_written"], k["flops"]) for k in explained],
        )
        self.assertEqual(line["per_kernel"][0]["flops"], 2 * 64**3)
        text = self.bench("mixed.kir", "--runs", "1")
        self.assertRegex(text, r"whole program +2 .*% of \w+\nRoofline of cpu: .* GFLOP/s in f32 ")

    def test_a_bundle_is_swept(self):
        self.kgen("compile", "twice.kir", "-o", "twice.kgb")
        lines = self.lines("twice.kgb", *QUICK, "--sweep", "rows=0:4,7,10:31:10")
        rows = [0, 1, 2, 4, 7, 10, 20, 30]
        self.assertEqual([line["dims"] for line in lines], [{"rows": n} for n in rows])
        self.assertEqual([line["bytes"] for line in lines], [32 * n for n in rows])
        self.assertEqual({line["roofline_share"] for line in lines}, {None})

    def test_a_batch_goes_on_after_a_failure(self):
        files = ("broken.kir", "absent.kir", "twice.kir", "mixed.kir")
        lines = self.lines(*files, *QUICK, "--sweep", f"rows={1 << 44},2", status=2)
        self.assertEqual([line["dims"] for line in lines], [{"rows": 2}, {}])
        for failed in files[:3]:
            self.assertIn(f"{failed}:", self.errors)

    def test_a_cpu_rotates_on_request(self):
        self.assertEqual(self.lines("twice.kir", *QUICK)[0]["copies"], 1)
        self.assertEqual(self.lines("twice.kir", *QUICK, "--rotate")[0]["copies"], 256)

    def test_a_missing_roofline_is_a_warning(self):
        self.kgen("compile", "twice.kir", "-o", "twice.kgb")
        (line,) = self.lines("twice.kgb", "--runs", "1", KGEN_CACHE="off", KGEN_LLVM="/absent")
        self.assertEqual((line["bytes"], line["roofline_share"]), (4096, None))
        self.assertIn("warning: the roofline could not be measured", self.errors)

    def test_a_baseline_gives_the_change(self):
        saved = [
            {"file": "old.kir", "dims": {"rows": 1}, "median_ms": 1e6},
            {"file": "old.kir", "dims": {"rows": 2}, "median_ms": 1e-9},
            {"file": "old.kir", "dims": {"rows": 3}, "median_ms": 1, "p25_ms": 0, "p75_ms": 1e6},
        ]
        text = "".join(json.dumps(line) + "\r\n" for line in saved)
        for encoding in ("utf-8-sig", "utf-16"):
            (self.folder / "old").write_bytes(text.encode(encoding))
            lines = self.lines("twice.kir", *QUICK, "--sweep", "rows=1:4:1", "--baseline", "old")
            self.assertEqual(
                [line.get("change") for line in lines], ["faster", "slower", "same", None]
            )
            self.assert_close(lines[0]["speedup"], 1e6 / lines[0]["median_ms"])
            self.assertIn("no run of twice.kir at rows=4", self.errors)
        files = ("twice.kir", "mixed.kir")
        (self.folder / "own").write_text(self.bench(*files, *QUICK, "--json"))
        self.assertEqual(self.bench(*files, *QUICK, "--baseline", "own").count("baseline's"), 2)

    def test_names_stay_text(self):
        name, dim = "=1,\"<b>&'\x1b\n中\udcff.kir", '</text>"%s,'
        (self.folder / name).write_text(f"func f(x: f32[`{dim}`, 4]) {{ return x + x }}")
        valid = name.replace("\udcff", "\ufffd")
        (line,) = self.lines(name, "--runs", "1", "--plot", "plot.svg")
        self.assertEqual((line["file"], line["dims"]), (valid, {dim: 128}))

        program, kernel = csv.DictReader(io.StringIO(self.bench(name, *QUICK, "--csv")))
        self.assertEqual((program["file"], program["dims"]), (f"'{valid}", f"{dim}=128"))
        self.assertEqual((program["kernel"], program["runs"], program["bytes"]), ("", "3", "4096"))
        self.assertEqual(
            (kernel["kernel"], kernel["change"]), (line["per_kernel"][0]["kernel"], "")
        )

        printable = valid.replace("\x1b\n", "\ufffd\ufffd")
        plot = ElementTree.parse(self.folder / "plot.svg")
        self.assertIn(f"{printable} {dim}=128", [text.text for text in plot.iter(f"{SVG}text")])
        self.assertIn(printable, self.bench(name, *QUICK))

    def test_the_plot_puts_points_on_its_axes(self):
        (line,) = self.lines("mixed.kir", "--runs", "1", "--plot", "plot.svg")
        plot = ElementTree.parse(self.folder / "plot.svg").getroot()
        disc = plot.find(f"{SVG}g/{SVG}circle")
        wanted = {"x": line["flops"] / line["bytes"], "y": line["gflop_per_s"]}
        for side, anchor, offset in (("x", "middle", 0), ("y", "end", 4)):
            ticks = {
                float(text.text): float(text.get(side)) - offset
                for text in plot.findall(f"{SVG}text[@text-anchor='{anchor}']")
                if text.text[0].isdigit()
            }
            low, high = min(ticks), max(ticks)
            share = math.log(wanted[side] / low) / math.log(high / low)
            self.assertTrue(0 < share < 1)
            place = ticks[low] + share * (ticks[high] - ticks[low])
            self.assertAlmostEqual(float(disc.get(f"c{side}")), place, delta=0.2)


class Mistakes(InFolder):
    def test_each_is_refused_before_any_timing(self):
        (self.folder / "cut.json").write_text('{"file":"a","median_ms":1}\n\n{"file":')
        (self.folder / "empty.json").touch()
        sweeps = ["rows", "=1", "rows=", "rows=4:2", "rows=1:8:0", "rows=1,", "rows=-1", "rows=1x"]
        cases = {f"--sweep {sweep}": "a name and sizes" for sweep in [*sweeps, f"rows={1 << 63}"]}
        cases |= {
            "--sweep rows=1:5000:1": "at most 1000",
            "--sweep row=1,2": "Did you mean 'rows'?",
            "--sweep rows=1 --sweep rows=2": "one dimension",
            "--sweep rows=1 --inputs x.npy": "not both",
            "--json --csv": "not both",
            "--time 0": "from 1",
            "--baseline absent": "cannot open",
            "--baseline cut.json": "line 3",
            "--baseline empty.json": "no saved run",
            "--baseline twice.kir": "line 1",
            "--plot twice.kir": "replace an input",
            "--plot absent/plot.svg": "cannot write",
            "--plot -": "needs a file",
        }
        before = set(self.folder.iterdir()) | {self.folder / "cache"}
        for flags, cause in cases.items():
            with self.subTest(flags):
                self.assertEqual(self.bench("twice.kir", *flags.split(), status=2), "")
                self.assertEqual(self.errors.count(cause), 1, self.errors)
        self.assertLessEqual(set(self.folder.iterdir()), before)
        self.bench("twice.kir", "mixed.kir", *QUICK, "--sweep", "row=1", status=2)
        self.assertIn("no program has a dimension 'row'", self.errors)


class Drivers(InFolder):
    def test_every_driver_is_timed(self):
        listed = json.loads(self.kgen("devices", "--json"))
        devices = {
            one["driver"]: one for one in listed if one["available"] and one["driver"] != "cpu"
        }
        if os.environ.get("CI") == "true":
            self.assertEqual(set(devices), {"cuda", "hip", "xpu", "opencl"})
        for driver, device in devices.items():
            with self.subTest(driver):
                # The stand-ins' memory sets how far the probes and the copies go.
                words = ("mixed.kir", "--runs", "2", "--device", device["name"])
                (line,) = self.lines(*words, KGEN_RIG_MEMORY=str(1 << 26))
                self.assertEqual(self.errors, "")
                self.assert_consistent(line)
                self.assertEqual(line["copies"] > 1, device["is_gpu"])


class Comparisons(unittest.TestCase):
    ROWS = (
        report.Row(
            "a<b", "memory", {"kgen": 1, "XLA": 9, "eager": 8}, {"kgen": 5, "XLA": 20}, 2e6, 0
        ),
        report.Row("c", "memory", {"kgen": 2, "XLA": 4, "eager": 5}, {"kgen": 8, "XLA": 8}, 0, 0),
        report.Row("d", "matrix", {"kgen": 16, "eager": 1}, {"kgen": 3}, 0, 0, correct=False),
    )

    def test_means_are_geometric_and_losses_are_named(self):
        text = report.markdown(self.ROWS, "Here.", None)
        self.assertIn("| memory (2) | 4.00 | 2.00 (`c`) | 0.50 |", text)
        self.assertIn("| all (3) | 1.00 | 0.06 (`d`) | 0.50 |", text)
        self.assertIn("| `a<b` | 1.00 | 9.00 | **8.00** | 8.00 | 2.00 | | 5.00 / 20.0 |", text)
        self.assertIn("| `d` (wrong result) |", text)
        self.assertIn("A peer is faster on `d`. XLA failed on `d`.", text)

    def test_the_chart_has_a_dot_for_each_time_and_each_peer(self):
        chart = ElementTree.fromstring(report.chart(self.ROWS, "R&D"))
        self.assertEqual(len(chart.findall(f"{SVG}circle")), 5 + 2)
        self.assertLessEqual({"a<b", "R&D"}, {text.text for text in chart.iter(f"{SVG}text")})

    def test_only_the_marked_part_of_the_docs_is_rewritten(self):
        page = Path(self.enterContext(tempfile.TemporaryDirectory()), "page.md")
        original = (ROOT / "docs/performance.md").read_text(encoding="utf-8")
        for section in ("cpu", "gpu", "odd", "spelling"):
            page.write_text(original, encoding="utf-8")
            report.replace_section(page, f"compare {section}", r"new \1")
            before, after = page.read_text(encoding="utf-8").split("new \\1\n")
            self.assertTrue(before.endswith(f"{section} -->\n") and original.startswith(before))
            self.assertEqual(after, original[original.index("<!-- end -->", len(before)) :])
        self.assertRaises(LookupError, report.replace_section, page, "absent", "")


if __name__ == "__main__":
    unittest.main()
