# What `all` builds, what goes when its input does, and which files the last lines of a build speak of.

from scripts.battery import summary_lines as battery_ending
from scripts.conditions import summary_lines as conditions_ending
from scripts.lakehouse import records as lakehouse_records
from scripts.plant.report import summary_lines as plant_ending
from scripts.workflow.summary_lines import PipelineSummary, report_at
from scripts.workflow.leftovers import Products
from scripts.workflow.pipelines import Pipeline
from scripts.workflow.session import RuleDeclarations

CHECKSUMS = "results/idempotence.csv"
SWEEP_FOLDER = folder_of(rules.sweep_grid.output.grid)
CONDITIONS_STAGES = "load inject drop fill aggregate"
PRODUCTS = {
    Pipeline.PLANT: Products(
        results=PLANT_RESULTS,
        by_request=[CHECKSUMS, SWEEP_FOLDER, *rules.sweep.output, *rules.replay.output, *rules.compare.output],
        working=[folder_of(rules.decode.output.header), MODELS],
    ),
    Pipeline.BATTERY: Products(
        results=BATTERY_RESULTS,
        by_request=[CHECKSUMS],
        working=[*BATTERY_WORKING, BATTERY_ANALYSED, rules.battery_index.output.tests],
    ),
    Pipeline.CONDITIONS: Products(
        results=CONDITIONS_RESULTS,
        by_request=[CHECKSUMS],
        working=[path for name in CONDITIONS_STAGES.split() for path in getattr(rules, f"conditions_{name}").output],
    ),
}
ALL_RESULTS = [str(path) for pipeline in plan.pipelines for path in PRODUCTS[pipeline].results]

SIMULATED = " (the simulated example)" if plan.example else ""
ENDINGS = [
    PipelineSummary(
        f"Plant{SIMULATED}",
        {
            rules.disturbances.output.summary: plant_ending.verdict,
            rules.review.output.review: plant_ending.reviewed,
            rules.review.output.health: plant_ending.attention,
            rules.deduplicate.output.counts: plant_ending.set_aside,
            rules.contract.output.exports: plant_ending.assumed,
            rules.kinds.output.contract: plant_ending.tag_notes,
            rules.grid.output.summary: plant_ending.invented,
            rules.workbook.output.workbook: report_at("Workbook"),
            rules.report.output.report: report_at("Report"),
            rules.page.output.page: report_at("Charts"),
        },
    ),
    PipelineSummary(
        f"Battery{SIMULATED}",
        {
            rules.battery_merge.output.tests: battery_ending.verdict,
            rules.battery_performance.output.cells: battery_ending.cells,
            rules.battery_merge.output.files: battery_ending.set_aside,
            rules.battery_merge.output.repairs: battery_ending.repairs,
            rules.battery_workbook.output.workbook: report_at("Workbook"),
            rules.battery_report.output.page: report_at("Report"),
        },
    ),
    PipelineSummary(
        f"Labelled runs{SIMULATED}",
        {
            rules.conditions_report.output.means: conditions_ending.verdict,
            rules.conditions_load.output.notes: conditions_ending.set_aside,
            rules.conditions_report.output.dropped: conditions_ending.dropped,
            rules.conditions_report.output.injected: conditions_ending.injected,
            rules.conditions_report.output.page: report_at("Report"),
        },
    ),
    PipelineSummary("Lakehouse", {rules.lakehouse.output.receipt: lakehouse_records.last_lines}),
]

session.declared = RuleDeclarations(
    plan, PRODUCTS, ENDINGS, run_until_stopped=[rules.collect.rule, rules.watch.rule, rules.publish.rule]
)
