import re

import numpy as np
import pytest

from tests.reporting.fabricate import own_table
from vos_core.errors import InputError


def verdicts(study):
    return dict(re.findall(r"^## (\S+)\. .*\n\nVerdict: \*\*(.*)\*\*", study.publish("claims/all")["claims.md"], re.M))


def claim(*pairs, **more):
    return {"text": "So it is.", "contrasts": [{"cell": a, "versus": b} for a, b in pairs], **more}


def test_the_papers_own_scores_support_its_claims(fabricate):
    study = fabricate(seeds=[0, 1], tables=[1, 2, 3, 4, 5])
    rows = [row for table in study.plan.tables.values() for row in table.rows]
    study.score_all({row.cell: row.paper[0] for row in rows}.get, noise=0.01)
    # Two of the paper's own figures lie outside claim 6's margin.
    assert verdicts(study) == {str(number): "supported" for number in range(1, 11)} | {"6": "contradicted"}


def test_each_claims_paper_effect_follows_from_the_papers_tables(whole):
    matrix = whole.plan.study.matrix
    tables = {
        name: {row.cell: row.paper[0] for row in table.rows if row.paper} for name, table in matrix.tables.items()
    }
    for claim, table in zip(matrix.claims.values(), "1122334445", strict=True):
        for contrast in claim.contrasts:
            figures = [tables[table][cell] for cell in contrast.cells]
            assert contrast.paper == pytest.approx(sum(s * g for s, g in zip((1, -1, -1, 1), figures, strict=False)))


def test_planted_effects_give_each_verdict(fabricate):
    levels = {"msk-m": 50, "msk-mi": 50, "msk-ref": 55, "stm-mi": 51, "stm-ref": 53}
    up, level, down = ("msk-ref", "msk-m"), ("msk-mi", "msk-m"), ("msk-m", "stm-ref")
    gain = {"cell": "stm-ref", "versus": "stm-mi", "exceeds": {"cell": "msk-ref", "versus": "msk-mi"}}
    claims = {
        "up": (claim(up), "supported"),
        "some-up": (claim(up, level), "unresolved"),
        "one-down": (claim(up, level, down), "contradicted"),
        "equal": (claim(level, margin=1), "supported"),
        "equal-to-a-hair": (claim(level, margin=0.01), "unresolved"),
        "on-the-margin": (claim(("stm-mi", "msk-m"), margin=1), "unresolved"),
        "unequal": (claim(level, down, margin=1), "contradicted"),
        "large": (claim(up, at_least=4), "supported"),
        "too-large": (claim(up, at_least=6), "contradicted"),
        "on-the-threshold": (claim(up, at_least=5), "unresolved"),
        "small": (claim(level, down, at_most=1), "supported"),
        "too-small": (claim(level, up, at_most=4), "contradicted"),
        "larger-gain": ({"text": "It gains more.", "contrasts": [gain]}, "contradicted"),
    }
    study = fabricate(seeds=[0, 1, 2], **own_table(*levels, claims={name: c for name, (c, _) in claims.items()}))
    study.score_all(levels.get)
    found = verdicts(study)
    assert {name: found[name] for name in claims} == {name: verdict for name, (_, verdict) in claims.items()}


def test_there_is_no_verdict_without_all_the_evidence(fabricate):
    claims = {"2": None, "across": claim(("stm-test", "stm-ref"))}
    study = fabricate(seeds=[0, 1], tables=[5, 7], matrix={"claims": claims})
    study.score_all(lambda cell: 50 + 9 * ("bptt" in cell))
    found = verdicts(study)
    assert (found["1"], found["10"], found["across"]) == ("not run", "supported", "not checked (other data)")
    assert "2" not in found
    (study.results / study.plan.runs["stm-bptt"][1].score / "record.json").unlink()
    assert verdicts(study)["10"] == "pending"


def test_one_seed_gives_a_verdict_only_where_all_training_is_shared(fabricate):
    study = fabricate(tables=[2, 5])
    study.score_all(lambda cell: 50 - 9 * ("bptt" in cell) + 9 * ("soft" in cell))
    found = verdicts(study)
    assert found["10"] == "no verdict (needs seeds)"
    assert (found["3"], found["4"]) == ("supported (for one trained network)", "contradicted (for one trained network)")


def test_a_claim_counts_its_contrasts_places_the_papers_and_says_what_would_settle_the_rest(fabricate):
    levels = {"stm-ref": 50, "stm-mi": 55, "msk-m": 45, "msk-mi": 50}
    papers = {"stm-mi": 9, "msk-m": -5, "msk-mi": -9}
    contrasts = [{"cell": cell, "versus": "stm-ref", "paper": paper} for cell, paper in papers.items()]
    claims = {"mine": {"text": "All beat it.", "contrasts": contrasts}, "own": claim(("stm-mi", "stm-ref"))}
    study = fabricate(seeds=[0, 1], **own_table(*levels, claims=claims))
    study.score_all(levels.get)
    mine, own = study.publish("claims/all")["claims.md"].split("\n## ")[-2:]
    assert "Verdict: **contradicted**. 1 of 3 hold, 1 against." in mine
    assert "| **for** |  | +9.0 (above) |" in mine and "| **against** |  | \N{MINUS SIGN}5.0 (inside) |" in mine
    assert re.search(r"\| unresolved \| [^|]*\d (videos|seeds) \| \N{MINUS SIGN}9.0 \(below\)", mine)
    assert "aper" not in own


def test_an_unresolved_claim_needs_enough_for_all_its_contrasts_or_for_one_against_it(fabricate):
    levels = {"stm-ref": 50, "stm-mi": 50.3, "msk-m": 50.6, "msk-mi": 59}
    small, larger, clear = ((cell, "stm-ref") for cell in ("stm-mi", "msk-m", "msk-mi"))
    claims = {"for": claim(larger, small, clear), "against": claim(small[::-1], larger[::-1], clear)}
    study = fabricate(seeds=[0, 1, 2], **own_table(*levels, claims=claims | {"settled": claim(clear)}))
    differences = np.random.default_rng(0).normal(0, 2, (len(levels), 16, 1))
    for (cell, level), by_video in zip(levels.items(), differences, strict=True):
        for seed in range(3):
            study.score(cell, seed, level + by_video - by_video.mean() + 0.001 * seed)
    summary, *_, leans_for, leans_against, settled = study.publish("claims/all")["claims.md"].split("\n## ")
    for text, choose, side in ((leans_for, max, "for"), (leans_against, min, "against")):
        each = set(re.findall(r"\| unresolved \| ([\d,]+) videos \|", text))
        needed = f"{choose(each, key=lambda count: int(count.replace(',', '')))} videos (it leans {side})"
        assert len(each) == 2 and f"To settle: {needed}." in text and f"| {needed} |" in summary
    assert "To settle:" not in settled


def test_a_claim_says_which_side_had_which_training(fabricate):
    study = fabricate(tables=[1], train={"mask_noise": {"stm": 2, "others": 0}})
    cues, methods = study.publish("claims/all")["claims.md"].split("\n## ")[1:3]
    assert "not trained alike" not in cues
    others = 'cells "feel-mi", "msk-mi", "feel-ref" and "msk-ref"'
    assert f'not trained alike: train.mask_noise is 2 [cells "stm-mi" and "stm-ref"]; 0 [{others}]' in methods


def test_a_claim_about_no_cell_is_refused(fabricate):
    with pytest.raises(InputError, match=r"claim mine: there is no cell 'stm-rev'. Did you mean 'stm-ref'"):
        fabricate(tables=[2], matrix={"claims": {"mine": claim(("stm-rev", "stm-mi"))}})


def test_a_claim_with_two_bounds_is_refused(fabricate):
    with pytest.raises(InputError, match="only one of margin, at_least and at_most"):
        fabricate(tables=[2], matrix={"claims": {"mine": claim(("stm-ref", "stm-mi"), margin=1, at_most=0)}})
