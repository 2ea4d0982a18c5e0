"""Reading the tables that Windows Performance Analyzer exports."""

import csv
import gzip
import io

import harness

HEADER = ["Process", "Thread ID", "Stack", "Count", "Weight (in view) (ms)", "TimeStamp (s)", "% Weight"]
ROWS = [
    [
        "my; app.exe (12)",
        "7",
        "[Root]/app.exe!main/app.exe!f<a, b>",
        "1,200",
        "1,200.500000",
        "1.250000000",
        "9.10",
    ],
    [
        "my; app.exe (12)",
        "8",
        "[Root]/app.exe!main/app.exe!operator//ntoskrnl.exe!Ki",
        "2",
        "2.000000",
        "2.5",
        "0.1",
    ],
    ["other.exe (3)", "9", "[Root]/?!?/x.dll!<Symbols disabled>", "1", "0.999900", "3.000000001", "0.01"],
]
STACKS = [
    "my\\x3b app.exe;main;f<a, b> 1200500000",
    "my\\x3b app.exe;main;operator/;Ki_[k] 2000000",
    "other.exe;[unknown];[x.dll] 999900",
]
TREE = """Line #, Process, Stack, Count, Weight (in view) (ms), % Weight
1, app.exe (12), , 2000, 2.000,000000, 4,13
2, , [Root], 1990, 1.990,000000, 4,13
3, ,   ntdll.dll!Start, 1990, 1.990,000000, 4,13
4, ,   |- app.exe!f<a, b>, 1500, 1.500,000000, 3,00
5, ,   |    app.exe!only, 1500, 1.500,000000, 3,00
6, ,   |    |- app.exe!leaf, 1000, 1.000,000000, 2,00
7, ,   |    |- app.exe!only<itself>, 500, 500,000000, 1,00
8, ,   |- app.exe!leaf, 490, 490,000000, 1,00
9, , n/a, 10, 10,000000, 0,02
10, idle.exe (4), , 5, 5,000000, 0,01
"""


def table(rows, separator=",", marks=",."):
    """`marks` are those for thousands and for decimals."""
    text = io.StringIO()
    numbers = str.maketrans({",": marks[:-1], ".": marks[-1]})
    rows = [row[:3] + [cell.translate(numbers) for cell in row[3:]] for row in rows]
    csv.writer(text, delimiter=separator).writerows([HEADER, *rows])
    return text.getvalue()


class Wpa(harness.TestCase):
    def lines(self, content, measure="cpu"):
        path = self.write("table", content)
        return self.wick("export", "--format", "folded", "--measure", measure, path).stdout.splitlines()

    def test_a_spreadsheet_s_total_and_a_data_frame_s_ids(self):
        text = "Process,Thread ID,Stack,Weight (ms)\napp.exe (1),40.0,app.exe!f,2.5\nTotal,,,2.5\n"
        rows = self.wick_json("report", self.write("table.csv", text), "--thread", "40")["rows"]
        self.assertEqual([(row["name"], row["self"]) for row in rows], [("f", 2500000)])
        self.assertEqual(self.wick_json("report", "table.csv")["total"], 2500000)

    def test_a_total_after_an_empty_cell(self):
        text = "Line #,Process,Stack,Count\n1,app.exe (1),app.exe!f,3\n,Total,,3\n"
        self.assertEqual(self.wick_json("report", self.write("table.csv", text))["total"], 3)

    def test_a_count_without_a_weight_is_noted(self):
        text = "Process,Stack,Count,Weight (ms)\napp.exe (1),app.exe!f,2,2.5\napp.exe (1),app.exe!g,3,{}\n"
        for weight, is_noted in ("", True), ("n/a", True), ("0.0", False):
            notes = self.wick_json("info", self.write("table.csv", text.format(weight)))["notes"]
            self.assertEqual("a count but no weight" in " ".join(notes), is_noted)

    def test_any_separator_decimal_mark_and_encoding_gives_the_same(self):
        for separator in ",;\t":
            for marks in ",.", ".,", ",", ".", "\u00a0,", "’.":
                with self.subTest(separator=separator, marks=marks):
                    self.assertEqual(self.lines(table(ROWS, separator, marks)), STACKS)
        clean = table(ROWS)
        for saved in (
            clean.encode("utf-16"),
            "\ufeff" + clean,
            "WPA Exporter, v11\n\nsep=,\n" + clean + "\n\n",
        ):
            self.assertEqual(self.lines(saved), STACKS)
        info = self.wick_json("info", "table")
        self.assertEqual((info["samples"], info["duration_ns"]), (1203, 3000000001))
        self.assertEqual([(row["pid"], row["tid"]) for row in info["threads"]], [(12, 7), (12, 8), (3, 9)])
        self.assertEqual(self.wick_json("report", "table", "--time", "2.9s..")["total"], 999900)

    def test_a_call_tree_counts_each_sample_once(self):
        wanted = ["app.exe;Start;f<a, b>;only 500", "app.exe;Start;f<a, b>;only;leaf 1000"]
        wanted += ["app.exe;Start;leaf 490", "app.exe;[no stack] 10", "idle.exe;[no stack] 5"]
        self.assertEqual(self.lines(TREE, "samples"), wanted)
        self.assertEqual(self.wick_json("report", "table")["total"], 2005e6)

    def test_rows_of_groups_are_not_added_to_their_members(self):
        group = ["my; app.exe (12)", "", "", "1,202", "1,202.500000", "", "9.2"]
        self.assertEqual(self.lines(table([group, *ROWS])), STACKS)
        without_stack = ["my; app.exe (12)", "", "", "1", "1.000000", "", "0.1"]
        self.assertIn("my\\x3b app.exe;[no stack] 1000000", self.lines(table([without_stack, *ROWS])))
        paths = "Stack,Count\n[Root],9\n[Root]/a!main,9\n[Root]/a!main/a!f,5\n[Root]/a!main/a!g,3\n"
        self.assertEqual(self.lines(paths, "samples"), ["main 1", "main;f 5", "main;g 3"])

    def test_folded_stacks_under_a_heading_are_no_table(self):
        self.assertEqual(self.lines("Stack,Count\nmain;f,3\n", "samples"), ["main;f 3"])
        self.assertEqual(self.lines("Process;Count;f 3\n", "samples"), ["Process;Count;f 3"])

    def test_what_cannot_be_read_is_said(self):
        for content, message in (
            ('Process,Weight (ms)\na (1),"1,234"\n', "decimal marks or part thousands"),
            ("Process,Weight (ms)\na (1),1,5\n", "line 2 has 3 cells"),
            ("Process;Weight (ms)\na (1);1,5\n\na (1);2.5\n", "line 4: '2.5' is no number like the others"),
        ):
            self.assertIn(message, self.wick("info", self.write("table", content), status=1).stderr)
        info = self.wick_json("info", self.write("table", table(ROWS)[:-30]))
        self.assertEqual(info["samples"], 1202)
        self.assertIn("cut short in line 4", info["notes"][0])

    def test_a_cut_inside_the_last_cell_costs_that_row(self):
        start = "Stack,Process,Count\na!f,a (1),5\na!g,a (1),"
        stored = gzip.compress(f"{start}1200\n".encode(), 0)
        for content in start + '"1,200', stored[: stored.index(b"1200") + 2]:
            info = self.wick_json("info", self.write("table", content))
            self.assertEqual(info["samples"], 5)
            self.assertIn("cut short", info["notes"][0])

    def test_the_corpus(self):
        for ending, rows, size in ("", 600, 19994112), ("_DE", 1, 0), ("_Empty", 0, 0):
            info = self.wick_json(
                "info", harness.shared(f"corpus/wpa-csv/Disk_Usage_Utilization_by_Disk{ending}.csv")
            )
            totals = {row["measure"]: row["total"] for row in info["totals"]}
            self.assertEqual((info["samples"], totals["size"]), (rows, size))
            if rows == 1:
                self.assertEqual((totals["io_time"], info["duration_ns"]), (5909, 1176567818))


if __name__ == "__main__":
    harness.main()
