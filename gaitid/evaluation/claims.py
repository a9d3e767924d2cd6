"""The papers' claims, each measured twice: by the paper as written, and by our default."""

import math
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from gaitid.evaluation import published

Figures = dict[str, Any]
_TOLERANCE = 2.0  # points: a rate this near the paper's counts as reached
_LITTLE_DIFFERENCE, _NO_LOSS = 5.0, 1.0  # points
_PAPERS_RULE, _OUR_RULE = "cife", "jmi"


class Claim(NamedTuple):
    """`measure` gives NaN if the data cannot tell, and infinity for a goal that is not reached."""

    text: str
    paper: float | None  # None where the paper gives no figure
    measure: Callable[..., float]
    holds: Callable[[float], bool]
    stand_in: str  # where our features or statistics stand in for the paper's


def _conditions(results: Figures, classifier: str = "svm") -> list[Figures]:
    return list(results["classifiers"][classifier]["conditions"].values())


def _same_view_rates(results: Figures, classifier: str = "svm") -> list[float]:
    rates = (condition["same_view"] for condition in _conditions(results, classifier))
    return [rate for rate in rates if rate is not None]


def _over_clothing(classifier: str, results: Figures) -> float:
    rates = _same_view_rates(results, classifier)
    return fmean(rates) if len(rates) > 1 else math.nan


def _clothing_gap(results: Figures) -> float:
    rates = _same_view_rates(results)
    return max(rates) - min(rates) if len(rates) > 1 else math.nan


def _lead(first: str, second: str, results: Figures) -> float:
    return _over_clothing(first, results) - _over_clothing(second, results)


def _normal_walks(kind: str, results: Figures) -> float:
    rate = _conditions(results)[0][kind]
    return math.nan if rate is None else rate


def _front_to_back(results: Figures) -> float:
    places = {int(view): n for n, view in enumerate(results["views"]) if view.isdecimal()}
    if 0 not in places or 180 not in places:
        return math.nan
    rate = _conditions(results)[0]["matrix"][places[0]][places[180]]
    return math.nan if rate is None else rate


def _reaches(text: str, paper: float, measure: Callable[..., float], stand_in: str) -> Claim:
    return Claim(text, float(paper), measure, lambda rate: rate >= paper - _TOLERANCE, stand_in)


def _fathimas_claims() -> list[Claim]:
    clothing = {name: rates[0] for name, rates in published.SUMMARY.items()}
    matrix = np.array(published.VIEW_MATRIX)
    sets, normal = "the mean of our conditions for its sets", "normal walks for its unstated ones"
    return [
        *(
            _reaches(
                f"{name.upper()} under clothing change (%)",
                clothing[name],
                partial(_over_clothing, name),
                sets,
            )
            for name in ("svm", "rvm", "knn")
        ),
        Claim(
            "Clothing matters little: best set less worst (points)",
            float(np.ptp(published.PER_PERSON["svm"][-1])),
            _clothing_gap,
            lambda gap: gap <= _LITTLE_DIFFERENCE,
            f"our conditions for its sets; {_LITTLE_DIFFERENCE:g} points for little",
        ),
        *(
            Claim(
                f"{first.upper()} beats {second.upper()} (points)",
                clothing[first] - clothing[second],
                partial(_lead, first, second),
                lambda lead: lead > 0,
                sets,
            )
            for first, second in (("svm", "rvm"), ("rvm", "knn"))
        ),
        _reaches(
            "SVM in the gallery's view (%)",
            published.SUMMARY["svm"][1],
            partial(_normal_walks, "same_view"),
            normal,
        ),
        Claim(
            "Another view drops to 11-21 (%)",
            float(matrix[~np.eye(len(matrix), dtype=bool)].mean()),
            partial(_normal_walks, "cross_view"),
            lambda rate: 11 <= rate <= 21,
            f"{normal}; the mean of all pairs for each pair",
        ),
        _reaches("View 0 recognises view 180 (%)", matrix[0, -1], _front_to_back, normal),
    ]


def _needed(block: str, study: Figures, rule: str) -> float:
    needed = study["blocks"][block]["criteria"][rule]["features_needed"]
    return needed[str(published.GOALS[block])] or math.inf


def _body_features_saved(study: Figures, rule: str) -> float:
    return _needed("body", study, "anova") - _needed("body", study, rule)


def _loss_with_half(study: Figures, rule: str) -> float:
    body = study["blocks"]["body"]
    rates = dict(zip(body["sizes"], body["criteria"][rule]["mean"], strict=True))
    return rates.get(body["features"], math.nan) - rates.get(body["features"] // 2, math.nan)


def _levels_off(study: Figures, rule: str) -> float:
    return study["blocks"]["symmetry"]["criteria"][rule]["levels_off"]


def _guo_and_nixons_claims() -> list[Claim]:
    body, pixels = (published.FEATURES_NEEDED[block] for block in ("body", "symmetry"))
    flat = published.LEVELS_OFF["symmetry"]
    our_body, our_map = "our 73 features for its unpublished ones", "our distance weight"
    our_flat = f"{our_map}; within a point of the curve's end for level"

    def at_most(text: str, paper: Any, measure: Callable[..., float], stand_in: str) -> Claim:
        return Claim(text, paper, measure, lambda count: count <= paper, stand_in)

    return [
        at_most(
            "Body features for 90%", body["mutual information"], partial(_needed, "body"), our_body
        ),
        Claim(
            "ANOVA needs more of them: how many more",
            (body["ANOVA"] or 0) - (body["mutual information"] or 0),
            _body_features_saved,
            lambda more: more > 0,
            our_body,
        ),
        Claim(
            "Half of the body features can go: loss (points)",
            None,
            _loss_with_half,
            lambda loss: loss <= _NO_LOSS,
            f"{our_body}; {_NO_LOSS:g} point for no significant loss",
        ),
        at_most(
            "Symmetry pixels for 95%",
            pixels["mutual information"],
            partial(_needed, "symmetry"),
            our_map,
        ),
        at_most(
            "Pixels at which the curve levels off",
            flat["mutual information"],
            _levels_off,
            our_flat,
        ),
        Claim(
            "ANOVA's levels off later: by how many pixels",
            flat["ANOVA"] - flat["mutual information"],
            lambda study, rule: _levels_off(study, "anova") - _levels_off(study, rule),
            lambda later: later > 0,
            our_flat,
        ),
        Claim(
            "Correlation misses 95% with 200 pixels (%)",
            None,
            lambda study, _: study["blocks"]["symmetry"]["criteria"]["correlation"]["mean"][-1],
            lambda rate: rate < published.GOALS["symmetry"],
            f"{our_map}; correlation with each person for that with the class number",
        ),
    ]


_VERDICTS = {
    (True, True): "Holds",
    (True, False): "Holds as written only",
    (False, True): "Holds by our default only",
    (False, False): "Does not hold",
}


def _judged(
    claims: list[Claim], as_written: tuple[Any, ...], ours: tuple[Any, ...]
) -> list[Figures]:
    rows = []
    for claim in claims:
        figures = claim.measure(*as_written), claim.measure(*ours)
        if np.isnan(figures).any():
            continue
        shown = [
            None if x is None or math.isinf(x) else round(x, 2) for x in (claim.paper, *figures)
        ]
        rows.append(
            {
                "claim": claim.text,
                **dict(zip(("paper", "as_published", "default"), shown, strict=True)),
                "verdict": _VERDICTS[claim.holds(figures[0]), claim.holds(figures[1])],
                "stand_in": claim.stand_in,
            }
        )
    return rows


def judge_claims(
    as_published: Figures, default: Figures, study: Figures
) -> dict[str, list[Figures]]:
    """A row for each claim that the data can test, from Fathima's two runs and the study."""
    rules = study["blocks"]["body"]["criteria"]
    studied = {_PAPERS_RULE, _OUR_RULE, "anova", "correlation"} <= set(rules)
    return {
        "fathima": _judged(_fathimas_claims(), (as_published,), (default,)),
        "guo_nixon": _judged(
            _guo_and_nixons_claims() if studied else [], (study, _PAPERS_RULE), (study, _OUR_RULE)
        ),
    }
