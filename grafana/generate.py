"""Writes the dashboards in grafana/dashboards/. Run it after any change here: python grafana/generate.py"""

from pathlib import Path

from grafana_foundation_sdk.builders import common, dashboard, heatmap, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = styles.DataSourceRef(type_val="prometheus", uid="${datasource}")
SCOPE = 'job=~"$job", instance=~"$instance"'
DETECTORS = ("spam", "generated", "translated", "mismatch")


def series(metric, *matchers):
    return f"{metric}{{{', '.join([SCOPE, *matchers])}}}"


def ours(metric, *matchers):
    return series(f"streamstylo_{metric}", *matchers)


def total(expression, by=""):
    return f"sum by ({by}) ({expression})" if by else f"sum({expression})"


def rate(metric, *matchers, by=""):
    return total(f"rate({ours(metric, *matchers)}[$__rate_interval])", by)


def increase(metric, window, *matchers, by=""):
    return total(f"increase({ours(metric, *matchers)}[{window}])", by)


def quantile(share, metric, by=""):
    return f"histogram_quantile({share}, {rate(f'{metric}_bucket', by=f'le, {by}' if by else 'le')})"


def cell_share(cell, other):
    """Summed over workers before dividing: a mean of each worker's ratio would be wrong."""
    part = increase("feedback_total", "1d", f'outcome="{cell}"', by="detector")
    whole = increase("feedback_total", "1d", f'outcome=~"{cell}|{other}"', by="detector")
    return f"{part} / {whole}"


def query(expression):
    return prometheus.Dataquery().expr(expression).datasource(SOURCE).ref_id("A")


def panel(builder, title, description, unit, span, height):
    return builder.title(title).description(description).unit(unit).datasource(SOURCE).span(span).height(height)


def figure(title, description, unit, expression, legend="", *, red_from=None, span=4):
    steps = [models.Threshold(None, "text")] + ([models.Threshold(red_from, "red")] if red_from else [])
    return (
        panel(stat.Panel(), title, description, unit, span, 4)
        .with_target(query(expression).instant().legend_format(legend))
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps))
        .graph_mode(styles.BigValueGraphMode.NONE)
    )


def graph(title, description, unit, lines, span=12):
    """`lines` maps each legend to its query."""
    builder = panel(timeseries.Panel(), title, description, unit, span, 8).min(0).fill_opacity(8)
    builder.legend(common.VizLegendOptions().show_legend(True).placement(styles.LegendPlacement.BOTTOM))
    builder.tooltip(common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI))
    for index, (legend, expression) in enumerate(lines.items()):
        builder.with_target(query(expression).range().legend_format(legend).ref_id(chr(ord("A") + index)))
    return builder


def score_map(detector):
    counts = increase("score_bucket", "$__rate_interval", f'detector="{detector}"', by="le")
    description = "Judged posts by score. A band that climbs is a wave of abuse, or a platform that has changed."
    return (
        panel(heatmap.Panel(), f"Scores: {detector}", description, "short", 6, 8)
        .with_target(query(counts).range().format(PromQueryFormat.HEATMAP).legend_format("{{le}}"))
        .calculate(False)
        .color(heatmap.HeatmapColorOptions().scheme("Oranges").steps(64).exponent(0.5).fill("dark-orange"))
    )


def variable(label, selector):
    return (
        dashboard.QueryVariable(label)
        .label(label.capitalize())
        .datasource(SOURCE)
        .query(f"label_values({selector}, {label})")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .current(models.VariableOption(text="All", value="$__all"))
        .multi(True)
        .include_all(True)
    )


def board(uid, title, description, since, rows, job_metric="streamstylo_build_info"):
    """`job_metric` is a metric that only the jobs of interest have."""
    builder = (
        dashboard.Dashboard(f"streamstylo: {title}")
        .uid(uid)
        .description(description)
        .tags(["streamstylo"])
        .readonly()
        .refresh("1m")
        .time(f"now-{since}", "now")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .link(dashboard.DashboardLink("Dashboards").type(models.DashboardLinkType.DASHBOARDS).tags(["streamstylo"]))
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        # "All" jobs means those that run streamstylo, since `up` and the process metrics exist for every job.
        .with_variable(variable("job", job_metric))
        .with_variable(variable("instance", 'up{job=~"$job"}').all_value(".+"))
    )
    number = 0
    for heading, panels in rows.items():
        builder.with_row(dashboard.Row(heading).id(number := number + 1))
        for each in panels:
            builder.with_panel(each.id(number := number + 1))
    built = builder.build()
    built.links[0].placement = None  # the SDK's default, which Grafana 12.2 does not know
    return built


def service_health():
    lag = ours("consumer_lag_records")
    overview = [
        figure("Workers up", "Workers that answered the last scrape.", "short", total(series("up"))),
        figure("Posts a second", "Posts given a verdict, by all workers.", "short", rate("posts_total")),
        figure("Waiting", "Records on Kafka that no worker has finished with.", "short", total(lag), red_from=10_000),
        figure(
            "Dead letters",
            "Records that could not be used, in the time shown. Their headers give the cause.",
            "short",
            f"""round({increase("events_total", "$__range", 'outcome="dead_letter"')})""",
            red_from=1,
        ),
        figure("Accounts held", "Accounts whose state the workers hold.", "short", total(ours("accounts"))),
        figure(
            "Release and model",
            "What the workers run. More than one entry means a roll-out is under way.",
            "short",
            total(ours("build_info"), "version, model"),
            "{{version}} / {{model}}",
        ).text_mode(styles.BigValueTextMode.NAME),
    ]
    flow = [
        graph(
            "Events by outcome",
            "What became of each event. Skipped events are likes, joins and the like.",
            "cps",
            {"{{outcome}}": rate("events_total", by="outcome")},
        ),
        graph(
            "End-to-end delay",
            "From a record's Kafka timestamp to its verdict. It is high while a backlog is worked off.",
            "s",
            {"median": quantile(0.5, "event_delay_seconds"), "99%": quantile(0.99, "event_delay_seconds")},
        ),
        graph(
            "Consumer lag",
            "Records waiting, by topic. If it keeps rising, add workers.",
            "short",
            {"{{topic}}": total(lag, "topic")},
        ),
        graph(
            "Time since progress",
            "Since each worker last finished a batch or found nothing waiting. It keeps rising if one is stuck.",
            "s",
            {"{{instance}}": f"time() - {ours('last_progress_timestamp_seconds')}"},
        ),
    ]
    work = [
        graph(
            "Closer readings",
            "Posts a second that the encoder, spaCy or LanguageTool read.",
            "cps",
            {"{{annotator}}": rate("readings_total", by="annotator")},
            8,
        ),
        graph(
            "Annotator health",
            "The share of workers that can use each. Without one, verdicts go on with less evidence.",
            "percentunit",
            {"{{annotator}}": f"avg by (annotator) ({ours('annotator_up')})"},
            8,
        ).max(1),
        graph(
            "Time by stage",
            "The share of one worker's time that each stage takes, summed over workers.",
            "percentunit",
            {"{{stage}}": rate("stage_duration_seconds_sum", by="stage")},
            8,
        ),
    ]
    processes = [
        graph(
            "Records gone unread",
            "Times in the past hour that Kafka had deleted records before a worker reached them.",
            "short",
            {"{{instance}}": increase("offset_jumps_total", "1h", by="instance")},
            8,
        ),
        graph(
            "CPU",
            "The share of one core that each worker uses. Near 100%, add workers.",
            "percentunit",
            {"{{instance}}": f"rate({series('process_cpu_seconds_total')}[$__rate_interval])"},
            8,
        ),
        graph(
            "Memory",
            "Each worker's resident memory. It grows with the accounts held.",
            "bytes",
            {"{{instance}}": series("process_resident_memory_bytes")},
            8,
        ),
    ]
    rows = {"Now": overview, "Records in": flow, "Scoring": work, "Workers": processes}
    return board("streamstylo-health", "service health", "Is every post being scored, and promptly?", "1h", rows)


def detection_quality():
    def in_range(metric, *matchers, by):
        return f"round({increase(metric, '$__range', *matchers, by=by)})"

    sent, real = 'disposition="sent"', 'detector!="probe"'
    flagged = rate("verdicts_total", 'verdict="flag"', by="detector")
    judged = rate("verdicts_total", 'verdict!="abstain"', by="detector")
    overview = [
        figure(
            "Alerts sent",
            "Alerts that reached the alert topic in the time shown.",
            "short",
            in_range("alerts_total", sent, real, by="detector"),
            "{{detector}}",
            span=12,
        ),
        figure(
            "Drift",
            "Times that a detector's scores on established accounts moved, in the time shown.",
            "short",
            in_range("drifts_total", by="detector"),
            "{{detector}}",
            red_from=1,
            span=12,
        ),
    ]
    verdicts = [
        graph(
            "Posts flagged",
            "The share of judged posts at or above the threshold.",
            "percentunit",
            {"{{detector}}": f"{flagged} / {judged}"},
            8,
        ),
        graph(
            "Abstentions",
            "The share of posts that a detector did not judge, by cause.",
            "percentunit",
            {
                "{{detector}}: {{reason}}": f"({rate('abstentions_total', by='detector, reason')} > 0)"
                f" / scalar({rate('posts_total')})"
            },
            8,
        ),
        graph(
            "Languages",
            "Posts a second by language. A new language can explain a change in scores or abstentions.",
            "cps",
            {"{{language}}": rate("posts_total", by="language")},
            8,
        ),
    ]
    alerts = [
        graph(
            "Alerts an hour",
            "Alerts sent in the past hour: the moderators' workload.",
            "short",
            {"{{detector}}": increase("alerts_total", "1h", sent, real, by="detector")},
        ),
        graph(
            "Held back an hour",
            "Flags that sent no alert in the past hour: shadow mode, cool-down, allow-list or daily cap.",
            "short",
            {"{{disposition}}": increase("alerts_total", "1h", 'disposition!="sent"', by="disposition")},
        ),
    ]
    feedback = [
        graph(
            "Precision",
            "Of flagged posts that moderators labelled in the past day, the share that they confirmed.",
            "percentunit",
            {"{{detector}}": cell_share("true_positive", "false_positive")},
            8,
        ).max(1),
        graph(
            "Recall",
            "Of posts labelled true in the past day, the share flagged. Too high unless passed posts get labels too.",
            "percentunit",
            {"{{detector}}": cell_share("true_positive", "false_negative")},
            8,
        ).max(1),
        graph(
            "Labels a day",
            "Moderators' labels in the past day, against the verdict. Few labels make precision and recall jump.",
            "short",
            {"{{outcome}}": increase("feedback_total", "1d", by="outcome")},
            8,
        ),
    ]
    scores = [score_map(detector) for detector in DETECTORS]
    rows = {"Totals": overview, "Scores": scores, "Verdicts": verdicts, "Alerts": alerts, "Feedback": feedback}
    return board("streamstylo-quality", "detection quality", "Are the alerts right, and few enough?", "6h", rows)


def review_queue():
    live = 'mode="live"'
    cases, oldest = ours("open_cases", live), ours("oldest_open_case_seconds", live)
    failed = increase("webhooks_total", "$__range", 'outcome="failed"')
    overview = [
        figure("Open cases", "Live cases that wait for a decision.", "short", total(cases), span=6),
        figure("Oldest open case", "How long it has waited.", "s", f"max({oldest})", red_from=86_400, span=6),
        figure(
            "Failed webhooks", "Messages given up, in the time shown.", "short", f"round({failed})", red_from=1, span=6
        ),
        figure("Webhooks waiting", "Messages not yet sent.", "short", total(ours("webhooks_waiting")), span=6),
    ]
    trends = [
        graph(
            "Open cases by detector",
            "A line that keeps rising needs more moderators, or a higher threshold.",
            "short",
            {"{{detector}} ({{mode}})": total(ours("open_cases"), "detector, mode")},
            8,
        ),
        graph(
            "Age of the oldest",
            "How long each detector's oldest live case has waited.",
            "s",
            {"{{detector}}": f"max by (detector) ({oldest})"},
            8,
        ),
        graph(
            "Webhooks an hour",
            "Tries in the past hour: sent, to be retried, or given up.",
            "short",
            {"{{outcome}}": increase("webhooks_total", "1h", by="outcome")},
            8,
        ),
    ]
    rows, question = {"Now": overview, "Over time": trends}, "Do cases reach moderators, and get decided?"
    return board("streamstylo-review", "review", question, "24h", rows, "streamstylo_open_cases")


def files():
    """Each dashboard's file name and JSON."""
    encoder = JSONEncoder(sort_keys=True, indent=1)
    boards = service_health(), detection_quality(), review_queue()
    return {f"{built.uid}.json": encoder.encode(built) + "\n" for built in boards}


if __name__ == "__main__":
    for name, text in files().items():
        (Path(__file__).with_name("dashboards") / name).write_text(text, encoding="utf-8")
