"""Commands that run the papers' experiments."""

from gaitid.cli.arguments import Data, OutFolder, require_output
from gaitid.cli.options import BATCH, SELECTION, command
from gaitid.cli.terminal import print_report, progress_bars
from gaitid.pipeline.settings import Settings


@command("method", "blocks", "skeleton", *SELECTION, "layout", *BATCH, "force")
def select(data: Data, out: OutFolder, settings: Settings) -> None:
    """Rank features, and plot recognition against their number.

    It takes the view nearest the side and normal walks, unless --views or --conditions say
    otherwise. --select may be a comma list. By default it studies body and symmetry.
    """
    from gaitid.evaluation.selection_study import study_selection
    from gaitid.reports.files import prepare_results, write_results
    from gaitid.reports.selection_report import selection_report

    require_output(out, folder=True)
    prepare_results(out, "select", settings.force)
    with progress_bars() as progress:
        results = study_selection(data, settings, progress)
    report = selection_report(results)
    write_results(out, "select", report, results, force=settings.force)
    print_report(report, out)


@command("skeleton", "seed", "layout", *BATCH, "force")
def reproduce(data: Data, out: OutFolder, settings: Settings) -> None:
    """Run both papers' experiments, each beside the paper's figure."""
    from gaitid.evaluation import reproduction
    from gaitid.reports.files import prepare_results, write_results
    from gaitid.reports.reproduction_report import reproduction_report

    require_output(out, folder=True)
    prepare_results(out, "reproduce", settings.force)
    with progress_bars() as progress:
        results = reproduction.reproduce(data, settings, progress)
    report = reproduction_report(results)
    write_results(out, "reproduce", report, results, force=settings.force)
    print_report(report, out)
