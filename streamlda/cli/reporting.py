"""An evaluation's report, as tables for people."""

from typing import TYPE_CHECKING

from streamlda.cli.showing import show_line, show_table
from streamlda.evaluation.trials import FIRST_TIME, OURS

if TYPE_CHECKING:
    from streamlda.evaluation.figures import Band, Estimate, MethodFigures
    from streamlda.evaluation.report import Report


def show_report(report: "Report") -> None:
    _show_methods(report)
    _show_groups(report)
    if report.drafts:
        _show_drafts(report)
    if report.reliability:
        _heading("Are scores probabilities? Where first-time links went")
        show_table(
            [">scores", ">suggestions", ">mean", ">came true"], map(_band, report.reliability)
        )
    if lists := report.lists:
        _heading(f"The first {report.k} suggestions for {lists.lists:,} users, at the end")
        show_line(
            f"Coverage: they name {lists.coverage:.1%} of {lists.accounts:,} accounts. "
            f"Concentration: one account is in {lists.widest:.1%} of the lists, "
            f"and the Gini index is {lists.gini:.2f}."
        )
    show_line()
    show_line(
        f"Tested {report.tested:,} of {report.links:,} links, and left out {report.unranked:,} of "
        "those, whose target was not yet known or could not be suggested. "
        "± gives a 95% interval. Mean rank is the predictive link rank: lower is better. "
        "AP is average precision against one random negative for each link."
    )


def _show_methods(report: "Report") -> None:
    lead = FIRST_TIME if FIRST_TIME in report.groups else next(iter(report.groups))
    group = report.groups[lead]
    show_line(f"Every method, on {group.links:,} links: {lead}", "bold")
    rows = [
        (name, *_cells(method), _short(method.auc), _short(method.average_precision))
        for name, method in sorted(group.methods.items(), key=lambda each: -each[1].mrr.value)
    ]
    show_table(["method", *_headings(report), ">AUC", ">AP"], rows)
    show_line(f"A random order would have an MRR of {group.chance_mrr:.3f}, and AUC and AP of 0.5.")


def _show_groups(report: "Report") -> None:
    _heading("Each group of links, beside the heuristic that did best on it")
    rows: list[tuple[str, ...]] = []
    for name, group in report.groups.items():
        ours, rival = group.methods[OURS], group.methods[group.best_heuristic]
        rows.append((name, OURS, *_cells(ours), _interval(group.lift, ".2f")))
        rows.append((f"  {group.links:,} links", group.best_heuristic, *_cells(rival), ""))
    show_table(["links", "method", *_headings(report), ">MRR ratio"], rows)


def _show_drafts(report: "Report") -> None:
    _heading("Drafts: MRR within a list, on first-time links that a post carried")
    rows = [
        (
            name,
            f"{group.links:,}",
            _interval(group.without_text, ".3f"),
            _interval(group.with_text, ".3f"),
            _interval(group.lift, ".2f") if group.lift else "",
        )
        for name, group in report.drafts.items()
    ]
    show_table(["sources", ">links", ">without its text", ">with it", ">ratio"], rows)


def _heading(text: str) -> None:
    show_line()
    show_line(text, "bold")


def _headings(report: "Report") -> list[str]:
    return [">MRR", ">hits@1", f">hits@{report.k}", ">mean rank"]


def _cells(method: "MethodFigures") -> tuple[str, ...]:
    hits = (f"{share.value:.1%}" for share in (method.hits_at_1, method.hits_at_k))
    return _interval(method.mrr, ".3f"), *hits, f"{method.mean_rank.value:,.0f}"


def _band(band: "Band") -> tuple[str, ...]:
    figures = f"{band.suggestions:,}", f"{band.mean_score:.2%}", _interval(band.came_true, ".2%")
    return band.label, *figures


def _short(estimate: "Estimate | None") -> str:
    return f"{estimate.value:.3f}" if estimate else ""


def _interval(estimate: "Estimate", form: str) -> str:
    margin = "" if estimate.margin is None else f"±{estimate.margin:{form}}"
    return f"{estimate.value:{form}}{margin}"
