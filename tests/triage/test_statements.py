"""Which figures of a report are the reporter's, and whether all of them were read."""

import io
import random
import re
import zipfile

import msgspec
import pytest

from orchestrator.errors import InputError
from tests.triage.published import DATASETS, METHODS, README, RESULT, json_thread, measured, thread

pytestmark = pytest.mark.quick

TABLE = "| Repo | MRR | Tokens |\n|--|--|--|\n| acme/router | «0.425» | «4,206» |\n| zeta/queue | «0.833» | «6,406» |\n"
THEIRS = re.sub("[«»]", "", TABLE)
WORSE = THEIRS.replace("0.833", "0.611")
SHOT = "![run](https://example.invalid/run.png)"

# Each of the reporter's own figures stands between « and ».
MATCHING = [
    TABLE,
    "MRR @10: «0.6291666»\nQueriesRanked: 8",
    '{"bench/queue_mrr@10": «0.8333», "bench/queue_ndcg@10": «0.875», "bench/queue_active_dims": 25.63}',
    "k=10 MRR «0.629»",
    '{\n  "top1": «0.5»,\n  **"mrr": «0.62917»,**\n  "top3": «0.75»\n}',
    "Ubuntu 22.04, Python 3.12, 16 GB, torch 2.3.\n\nI get an MRR of «0.629» and nDCG@10 of «0.690».",
    "On my M2 (macOS 14.5): top-1 «50%», top-3 «75%», MRR «62.9».",
    "- MRR: «0.629»\n- nDCG@10: «0.690»\n- total tokens: «10,612»",
    "* **acme/router**\n  * MRR «0.425»\n  * «4206» tokens\n* **zeta/queue**\n  * MRR «0.833»\n  * «6406» tokens",
    "MRR: «0.629» vs 0.629\nnDCG@10: «0.690» vs. 0.690 (published)",
    "Published 0.629, mine «0.629» for MRR.",
    "MRR, mine (published):\nrouter «0.425» (0.425)\nqueue «0.833» (0.833)",
    "| Repo | MRR README (mine) |\n|--|--|\n| router | 0.425 («0.425») |\n| queue | 0.833 («0.833») |",
    "| Repo | MRR |\n|--|--|\n| router | 0.425 → «0.425» |\n| queue | 0.833 → «0.833» |",
    "| | MRR | nDCG@10 |\n|--|--|--|\n| paper | 0.629 | 0.690 |\n| my run | «0.629» | «0.690» |",
    "| Metric | router | queue |\n|--|--|--|\n| MRR | «0.425» | «0.833» |\n| Hit@3 | «50%» | «100%» |",
    "| Repo | MRR (README) | MRR (mine) | Δ |\n|--|--|--|--|\n| router | 0.425 | «0.425» | 0.000 |",
    "| Repo | MRR (%) | s |\n|-|-|-|\n| router | «42.5» | 1.25 |\n| queue | «83.3» | 0.75 |\n| avg | «62.9» | 1.0 |",
    f"{TABLE}| Total | «0.629» | «10,612» |",
    f"{TABLE}\nOverall MRR is «0.629». Indexing was slower for me (12.5 s), but that is my disk.",
    f"The README has:\n\n{THEIRS}\nOn Windows 11:\n\n{TABLE}",
    f"### Expected behavior\n\n{THEIRS}\n### Actual behavior\n\n{TABLE}",
    f"> {THEIRS.replace(chr(10), chr(10) + '> ')}\n\nSame here, I get MRR «0.629».",
    "runid\tall\tmine\nnum_q\tall\t8\nnum_ret\tall\t80\nrecip_rank\tall\t«0.6292»\nndcg_cut_10\tall\t«0.6897»",
    '{"config": {"k1": 1.2, "b": 0.75}, "results": {"test": {"ndcg_at_10": «0.68972», "mrr_at_10": «0.62917»}}}',
    '{"acme/router": {"mrr": «0.425»}, "zeta/queue": {"mrr": «0.8333», "tokens": «6406»}}',
    '{"MRR": {"published": 0.629, "mine": «0.629»}, "top3": [«0.75», «0.75»]}',
    "It prints\n\n    {'NDCG@10': np.float64(«0.68972»), 'MRR@10': «0.62917», 'cached': True}",
    "2026-03-01 12:00:01 - NDCG@10: «0.6897»\n2026-03-01 12:00:01 - MRR@10: «0.6292»",
    "Batches: 100%|██████| 8/8 [00:01<00:00, 5.43it/s]\nIndexing acme/router...\nIndexing zeta/queue...\nMRR: «0.629»",
    "== acme/router ==\nmrr «0.425»\n== zeta/queue ==\nmrr «0.833»\n\nmrr «0.629»",
    "[1/2] acme/router mrr=«0.425» (0.8s)\n[2/2] zeta/queue mrr=«0.833» (1.1s)\noverall mrr=«0.629»",
    "top1/top3/MRR = «0.50» / «0.75» / «0.629»",
    "router and queue give an MRR of «0.425» and «0.833» respectively.",
    "I see «0.425» MRR on router and «0.833» on queue, with «10,612» tokens overall.",
    "Bei mir: MRR «0,629», «10.612» Tokens.",
    "Tokens: «10,612» (README: 10,612)",
    "          repo    mrr\n0  acme/router  «0.425»\n1   zeta/queue  «0.833»",
    "Got «0.629» instead of 0.629 for MRR.",
    f"I ran the script from the README and did not change any settings:\n\n{TABLE}\n### Screenshots\n\n_No response_",
    "MRR «0.629», same as yours. router looks fine.",
    "MRR «0.629» ✅",
    "Run 1: MRR «0.629»\nRun 2: MRR «0.629»",
    "Following your instructions, the mean reciprocal rank comes out at «0.629». Thank you!",
    "The README says 0.629 and I get «0.629».",
    "MRR ~~0.511~~ «0.629»",
    "I get MRR 0.511.\n\nEDIT: my index was stale. MRR is «0.629» now.",
    "Repo,MRR,nDCG@10\nacme/router,«0.425»,«0.504»\nzeta/queue,«0.833»,«0.875»",
    thread(f"Mine differ:\n\n{WORSE}", ("lead", "A clean clone?"), ("pat", f"That was it:\n\n{TABLE}")),
    thread(SHOT, ("lead", "Could you paste it?"), ("pat", f"Sure:\n\n{TABLE}")),
    thread(TABLE, ("lead", f"An old release gave:\n\n{WORSE}"), ("kim", "I get MRR 0.2")),
    json_thread(WORSE, ("lead", "Try a clean clone."), ("pat", f"My mistake. It is:\n\n{TABLE}")),
]
NOT_THEIRS_OR_NOT_ALL = [
    f"> {THEIRS.replace(chr(10), chr(10) + '> ')}\n\nI cannot get these.",
    f"{THEIRS}\nI can't get anywhere near these.",
    f"I am trying to reproduce the following:\n\n{THEIRS}",
    f"How did you get these?\n\n{THEIRS}",
    f"According to the paper:\n\n{THEIRS}",
    f"## Published results\n\n{THEIRS}\n## My results\n\n{SHOT}",
    f"I expected:\n\n{THEIRS}\nInstead the run prints nothing.",
    f"My colleague gets:\n\n{THEIRS}",
    f"# Results are much worse on Windows\n\n{THEIRS}",
    f"Mine:\n\n{THEIRS}\nexcept queue",
    f"Mine:\n\n{THEIRS}\nnDCG is far lower though.",
    f"Mine:\n\n{THEIRS}\nOn the second machine it is 0.12 lower.",
    f"Mine:\n\n{THEIRS}\nAnd with the GPU:\n\n{SHOT}",
    f"{THEIRS}\nThe rest is in [log.txt](https://example.invalid/files/1/log.txt).",
    f"{THEIRS}\nFull output attached.",
    f"{THEIRS}| acme/rooter | 0.100 | 4,206 |",
    f"{THEIRS}\nAt work I only see 0.4.",
    f'{THEIRS}\n{{"mrr": 0.4, "top1": ',
    f"Copied from BENCHMARKS.md:\n\n{THEIRS}",
    f"{THEIRS}\n我的结果是0.55",
    f"{THEIRS}| Average | 0.629 | 9,000 |",
    "MRR 0.629\ntotal_tokens: 19000",
    '{"mrr": 0.629, "cold": {"mrr": 0.2}}',
    "| Method | MRR |\n|--|--|\n| finder | 0.629 |\n| on Windows | 0.511 |",
    thread(SHOT, ("lead", "And router?"), ("pat", "router has MRR 0.425")),
    json_thread(WORSE, ("lead", "Anyone?"), ("kim", THEIRS)),
    "MRR 0.629-0.55",
    "| Metric | GPU | CPU |\n|--|--|--|\n| MRR | 0.629 | 0.511 |",
    "MRR 0.629 is what you claim.",
    "I was expecting an MRR of 0.629.",
    "I never got an MRR of 0.629.",
    "MRR was 0.629. Now it's 0.55.",
    "MRR should be 0.629, right?",
    "MRR went from 0.629 to 0.511 after upgrading.",
    "MRR 0.511 (0.629)",
    "README: MRR 0.511, me: MRR 0.629",
    "MRR: 0.630",
    "MRR: 0.629\nnDCG@10: NaN",
    "MRR 0.629, top-1 3/8",
    "MRR 0.629, top-1 is 0",
    "| Repo | MRR | Δ |\n|--|--|--|\n| router | 0.425 | -0.125 |",
    "| Repo | MRR | Notes |\n|--|--|--|\n| router | 0.425 | I got 0.300 |",
    "| Repo | MRR | Windows |\n|--|--|--|\n| router | 0.425 | 0.300 |",
    "| Repo | MRR | nDCG@10 |\n|--|--|--|\n| router | 0.425 | much lower |",
    thread(SHOT, ("lead", f"I get:\n\n{THEIRS}")),
    thread(WORSE, ("kim", f"Reran it, sorry, works for me:\n\n{THEIRS}")),
    thread(WORSE, ("lead", "Which OS?"), ("pat", f"On another machine:\n\n{THEIRS}")),
    thread(WORSE, ("lead", "Odd?"), ("pat", "Correction: router has MRR 0.425.")),
    thread(THEIRS, ("lead", "Thanks!"), ("pat", "Sorry, I pasted yours. Mine are lower.")),
    thread(THEIRS, ("pat", f"Correction:\n\n{WORSE}")),
    json_thread(WORSE, ("lead", "Can anyone confirm?"), ("kim", f"Works for me:\n\n{THEIRS}")),
    json_thread("I get other numbers.", ("kim", THEIRS)),
    json_thread(THEIRS, ("pat", "On Windows the MRR is 0.4.")),
    f"pat opened this issue on Mar 1\n\n{SHOT}\n\nlead (Owner) commented on Mar 2\n\nI get:\n\n{THEIRS}",
]
# No list of words could tell that these are no run's figures. The finding must not say that they are.
NOT_SHOWN_TO_BE_A_RUN = [
    f"{THEIRS}\nThose are from your README. What hardware did you use?",
    f"{THEIRS}\nOurs are roughly a tenth under.",
    "For router I get MRR 0.425, but the others are way off.",
    "Is MRR 0.629 achievable?",
    "I wish I had MRR 0.629.",
    "MRR 0.629 seems made up.",
    "Ich bekomme nicht MRR 0.629.",
    "MRR 0.629 は再現できません",
]
REFERENCES = pytest.mark.parametrize("reference", [RESULT, README], ids=["result", "README"])


def plain(report):
    return re.sub("[«»]", "", report)


def outcome(triage, report, reference):
    try:
        return triage(report, reference)["outcome"]
    except InputError as error:
        return error.remedy


@REFERENCES
@pytest.mark.parametrize("report", MATCHING, ids=range(len(MATCHING)))
def test_a_matching_report_is_reproduced_until_any_of_its_figures_is_worsened(triage, report, reference):
    assert triage(plain(report), reference)["outcome"] == "reproduced"
    chance = random.Random(report)
    for found in re.finditer("«(.*?)»", report):
        digits = re.sub(r"\D", "", found[1])
        lower = iter(f"{int(int(digits) * chance.uniform(0.5, 0.9)):0{len(digits)}}")
        worse = re.sub(r"\d", lambda _, lower=lower: next(lower), found[1])
        worse = worse.lstrip("0") if found[1][0] != "0" else worse
        worsened = plain(report[: found.start()] + worse + report[found.end() :])
        assert triage(worsened, reference)["outcome"] == "unexplained", worsened


@REFERENCES
@pytest.mark.parametrize("report", NOT_THEIRS_OR_NOT_ALL, ids=range(len(NOT_THEIRS_OR_NOT_ALL)))
def test_matching_figures_that_are_not_the_reporters_or_not_all_of_them(triage, report, reference):
    assert outcome(triage, report, reference) not in ("reproduced", "explained")


@pytest.mark.parametrize("report", NOT_SHOWN_TO_BE_A_RUN, ids=range(len(NOT_SHOWN_TO_BE_A_RUN)))
def test_figures_that_match_are_shown_with_their_lines_and_are_no_reproduction(triage, report):
    finding = triage(report, RESULT)
    assert finding["basis"] == "figures" and finding["finding"].startswith("These figures match")
    assert "reproduced" not in finding["reply"].lower()
    assert next(line for line in report.splitlines() if "0." in line) in finding["reply"]
    assert "If your own run gave anything else" in finding["reply"]
    assert triage(report, RESULT, require="hits")["outcome"] == "not-comparable"


def test_a_metric_that_we_do_not_publish_does_not_stand_in_the_way(triage):
    finding = triage(f"{THEIRS}\nF1: 0.31", README)
    assert (finding["outcome"], finding["uncompared"]) == ("reproduced", ["f1"])


def test_a_figure_that_differs_is_not_lost_among_reports_that_match(triage):
    chance = random.Random(0)
    single = [report for report in MATCHING if not re.search("title:|EDIT|body", report)]
    for _ in range(25):
        parts = [plain(each) for each in chance.sample(single, 2)]
        parts.insert(
            chance.randrange(3), chance.choice(["MRR: 0.511", "I get 3,100 tokens for queue.", WORSE])
        )
        assert outcome(triage, "\n\n".join(parts), RESULT) != "reproduced", parts


@pytest.mark.parametrize(
    ("reference", "report", "row"),
    [
        (DATASETS, "| Dataset | finder |\n|--|--|\n| FiQA | «0.352» |", "finder on FiQA"),
        (DATASETS, "With BM25 I get nDCG «66.5» on SciFact.", "BM25 on SciFact"),
        ("| Dataset | Baseline MRR | Ours |\n|-|-|-|\n| FiQA | 0.2 | 0.352 |", "FiQA: MRR «0.352»", "FiQA"),
        (METHODS, "finder: MRR 62.9, F1 «55.1»", "finder"),
        (METHODS, "| Model | F1 |\n|--|--|\n| bm25 | «40.2%» |", "BM25"),
    ],
)
def test_rows_are_named_by_dataset_or_method_and_a_metric_by_any_name(triage, reference, report, row):
    assert triage(plain(report), reference)["outcome"] == "reproduced"
    finding = triage(re.sub("«.*»", "0.111", report), reference)
    assert [(each["repo"], each["outcome"]) for each in finding["rows"]] == [(row, "unexplained")]


@pytest.mark.parametrize(
    ("report", "reference", "flag", "settling"),
    [
        ("I get 0.629.", RESULT, "--measure", {"measure": "MRR@10"}),
        ("| Repo | Mine |\n|--|--|\n| queue | 0.875 |", README, "--measure", {"measure": "ndcg_cut_10"}),
        ("I get MRR 0.512.", METHODS, "--repo", {"repos": ["BM25"]}),
        ("I get nDCG@10 35.2 with finder.", DATASETS, "--repo", {"repos": ["FiQA"]}),
        ("| Metric | A | B |\n|--|--|--|\n| MRR | 0.511 | 0.629 |", README, "--column", {"column": "B"}),
    ],
)
def test_what_is_ambiguous_stops_with_a_flag_that_settles_it(triage, report, reference, flag, settling):
    assert flag in outcome(triage, report, reference)
    assert triage(report, reference, **settling)["outcome"] == "reproduced"


def test_the_maintainer_can_say_whose_the_figures_are(triage):
    unclear = json_thread("See below.", ("kim", THEIRS))
    assert "--reporter" in " ".join(triage(unclear, README)["passed_over"])
    assert triage(unclear, README, reporter="kim")["outcome"] == "reproduced"
    beside_a_picture = f"{SHOT}\n\n{THEIRS}\nMy old notes say 0.4."
    assert triage(beside_a_picture, README)["outcome"] == "not-comparable"
    assert triage(beside_a_picture, README, lines="3-6")["outcome"] == "reproduced"


def test_a_metric_deeper_than_the_reference_is_refuted_or_left_uncompared(triage):
    finding = triage("MRR@10 0.629, MRR@100 0.633", RESULT)
    assert (finding["outcome"], finding["uncompared"]) == ("reproduced", ["mrr@100"])
    assert triage("MRR@10 0.629, MRR@100 0.600", RESULT)["outcome"] == "unexplained"


def test_a_reduction_and_a_ratio_are_compared_beside_matching_tokens(triage):
    report = "10,612 tokens: {}% fewer ({}x) than grep."
    assert triage(report.format(95.6, 22.6), RESULT)["outcome"] == "reproduced"
    for figures, measure in (((90.1, 22.6), "grep_reduction"), ((95.6, 9.9), "grep_ratio")):
        (row,) = triage(report.format(*figures), RESULT)["rows"]
        assert [each["measure"] for each in row["differences"]] == [measure]


def test_a_count_before_its_reduction_is_read_and_a_reduction_keeps_its_sign(triage):
    assert triage("9,000 tokens: 95.6% fewer (22.6x) than grep.", RESULT)["outcome"] == "unexplained"
    assert triage("10,612 tokens: 95.6% more (22.6x) than grep.", RESULT)["outcome"] == "unexplained"
    assert triage("tokens,grep_reduction\n10612,-0.9558", RESULT)["outcome"] == "unexplained"


def test_a_trec_run_is_judged_hit_by_hit(triage):
    rows = [(query.id, rank, hit) for _, query in measured().rows() for rank, hit in enumerate(query.hits, 1)]
    run = "".join(f"{id} Q0 {hit.location} {rank} {hit.score} mine\n" for id, rank, hit in rows)
    assert triage(f"My run:\n\n```\n{run}```", RESULT)["outcome"] == "reproduced"
    assert triage(run.replace("r0 Q0 wanted", "r0 Q0 other"), RESULT)["outcome"] == "unexplained"
    assert triage(re.sub("(?m)^r1 .*\n", "", run), RESULT)["outcome"] == "unexplained"
    assert triage(run + "x9 Q0 a.py 1 1.0 mine\n", RESULT)["outcome"] == "not-comparable"
    assert triage(run, README)["outcome"] == "not-comparable"


def test_qrels_label_a_run_where_the_reference_has_no_labels(triage, project):
    qrels, run = project.write("qrels.txt", "q1 0 b 1\n"), "q1 Q0 a 1 2.0 x\nq1 Q0 b 2 1.0 x\n"
    assert triage(run, "MRR: 0.500", qrels=qrels)["outcome"] == "reproduced"
    assert triage("MRR: 0.250", run, qrels=qrels)["outcome"] == "unexplained"
    assert triage(run, run, lines="all")["outcome"] == "reproduced"


def test_figures_beside_a_full_result_must_agree_with_it(triage):
    theirs = msgspec.json.encode(
        msgspec.structs.replace(measured(), created_at="2026-03-01T12:00:00Z")
    ).decode()
    assert triage(f"I get MRR 0.629.\n\n{theirs}", RESULT)["outcome"] == "reproduced"
    assert triage(f"On Windows MRR is 0.4. Linux:\n\n{theirs}", RESULT)["outcome"] == "not-comparable"


def zipped(**files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def test_a_zip_is_opened_within_the_limits(triage, project):
    assert triage(zipped(a=THEIRS), README)["outcome"] == "reproduced"
    assert triage(zipped(a=THEIRS, b=WORSE), README)["outcome"] == "unexplained"
    for shut in (zipped(b=WORSE), zipped(b=WORSE)[:40], b"\x89PNG"):
        assert triage(zipped(a=THEIRS, b=shut), README)["outcome"] == "not-comparable"
    with pytest.raises(InputError, match="64 MiB"):
        triage(zipped(a=bytes(65 << 20)), README)
    with pytest.raises(InputError, match="200 files"):
        triage(zipped(**{f"f{number}": "" for number in range(201)}), README)
    project.write("sent/issue.md", "Attached: [runs.zip](https://example.invalid/files/1/runs.zip)")
    project.write("sent/runs.zip", zipped(a=THEIRS))
    assert triage(project.folder / "sent", README)["outcome"] == "reproduced"
