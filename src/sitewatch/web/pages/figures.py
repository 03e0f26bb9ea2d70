"""The screens that look back: trends, the weekly report, what was learned, and the log."""

from datetime import date, datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response

from sitewatch.service.report import WeeklyReport, week_of
from sitewatch.store import accounts, cameras
from sitewatch.web.api.corrections import CORRECTIONS_PAGE, list_corrections, list_suggestions
from sitewatch.web.api.status import LOG_PAGE, read_log
from sitewatch.web.charts import HourlyCounts, Trends
from sitewatch.web.context import Id, Text, Visit, Visitor
from sitewatch.web.rendering import render

ACTIONS = (
    *(
        "view",
        "search",
        "verdict",
        "note",
        "hold",
        "release",
        "export",
        "draw",
        "erase",
        "camera",
        "receiver",
        "arming",
        "snooze",
    ),
    *("threshold", "undo", "login", "failed login", "logout", "account", "password", "token"),
    *("retention", "undelivered", "report"),
)
router = APIRouter()
Week = Annotated[date | None, Query(ge=date(1971, 1, 1), lt=date(3000, 1, 1))]


@router.get("/trends")
def trends_page(visit: Visit, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Response:
    zone = visit.service.timezone
    trends = Trends(visit.store, zone, days, visit.cameras)
    return render(visit, "trends", trends=trends, counts=HourlyCounts(visit.store, zone, visit.cameras))


@router.get("/report")
def report_page(visit: Visit, week: Week = None) -> Response:
    report = _report(visit, week)
    later = report.week + timedelta(7)
    has_later = later <= datetime.now(visit.service.timezone).date()
    return render(visit, "report", report=report, earlier=report.week - timedelta(7), later=has_later and later)


@router.get("/report.csv")
def report_table(visit: Visit, week: Week = None) -> Response:
    report = _report(visit, week)
    headers = {"Content-Disposition": f'attachment; filename="sitewatch-week-{report.week}.csv"'}
    return Response(report.csv(), headers=headers, media_type="text/csv")


@router.get("/learning")
def learning_page(visit: Visit, before: Id | None = None) -> Response:
    listed = list_corrections(visit, before)
    suggestions = list_suggestions(visit)
    return render(visit, "learning", corrections=listed, suggestions=suggestions, more=len(listed) == CORRECTIONS_PAGE)


@router.get("/log")
def log_page(
    visit: Visit, before: Id | None = None, account: Text = "", action: Text = "", camera: Text = ""
) -> Response:
    entries = read_log(visit, before, None, account, action, camera)
    return render(
        visit,
        "log",
        entries=entries,
        more=len(entries) == LOG_PAGE,
        chosen={"account": account, "action": action, "camera": camera},
        accounts=accounts.names(visit.store) if visit.cameras is None else sorted({each.account for each in entries}),
        actions=ACTIONS,
        cameras=[name for name in cameras.known(visit.store) if visit.sees(name)],
    )


@router.get("/docs")
def docs_page(visit: Visit) -> Response:
    return render(visit, "docs", api=visit.request.app.openapi())


def _report(visit: Visitor, day: date | None) -> WeeklyReport:
    service = visit.service
    week = week_of(day or datetime.now(service.timezone).date())
    return WeeklyReport.of(visit.store, week, service.timezone, service.site.title_of, visit.cameras)
