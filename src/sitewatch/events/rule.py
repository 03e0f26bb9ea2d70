"""The parameters that every rule has. A kind of event adds its own in a subclass."""

from collections.abc import Callable
from datetime import date, datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field

from sitewatch.core.settings import Settings
from sitewatch.events import schedule
from sitewatch.events.event import Severity

LowerCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


def _readable_by(parse: Callable[[str], object]) -> AfterValidator:
    """Keeps a schedule as it was typed, once it is known to make sense."""

    def check(text: str) -> str:
        parse(text)
        return text

    return AfterValidator(check)


def _joined(value: Any) -> Any:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else value


_CommaSeparated = Annotated[str, BeforeValidator(_joined)]
Hours = Annotated[_CommaSeparated, _readable_by(schedule.minute_ranges)]
Days = Annotated[_CommaSeparated, _readable_by(schedule.weekdays)]
Dates = Annotated[_CommaSeparated, _readable_by(schedule.date_ranges)]
SCHEDULE_FIELDS = ("hours", "days", "dates", "except_dates", "timezone")


class Rule(Settings):
    """Each field's title and description are its label and its hint on the review page's form."""

    kind: str
    id: str | None = Field(None, min_length=1, max_length=200)
    """Stays the same when the rule is edited. By default it is made from `subject`."""
    zone: str | None = None
    seconds: float | None = Field(None, ge=0, title="It must last, in seconds", description="The usual for its kind")
    threshold: float | None = Field(None, gt=0, le=1, title="Threshold", description="The model's own")
    hours: Hours | None = Field(None, title="Hours", description="Always, or as 20:00-06:00")
    days: Days | None = Field(None, title="Days", description="All, or as mon-fri")
    dates: Dates | None = Field(None, title="On these dates", description="As 2027-12-24..2027-12-26")
    except_dates: Dates | None = Field(None, title="Not on these dates", description="As 2027-12-25")
    timezone: ZoneInfo | None = None
    """The time zone of the schedule, if it is not the site's."""
    cooldown: float = Field(0, ge=0, title="Cooldown, in seconds", description="None")
    """Seconds after an event in which this rule raises no other, on anyone."""
    severity: Annotated[Severity, LowerCase] = Field("medium", title="Severity")

    @property
    def event_kind(self) -> str:
        """The `kind` of the events that it raises."""
        return self.kind

    def subject(self) -> list[str | None]:
        """Says what the rule watches. A rule with another subject is another rule, not an edit of this one."""
        return [self.kind, self.zone]

    def heading(self) -> str:
        return f"{self.kind} in {self.zone}" if self.zone else self.kind

    def __str__(self) -> str:
        return ", ".join([self.heading(), *self._conditions()])

    def particulars(self) -> list[str]:
        """Gives in words what sets it apart from a plain rule of its kind, but for its place."""
        severity = [f"{self.severity} severity"] * (self.severity != "medium")
        return [*self.own_particulars(), *self._conditions(), *severity]

    def own_particulars(self) -> list[str]:
        """Gives in words the parameters that its kind adds."""
        own = (name for name in type(self).model_fields if name not in (*Rule.model_fields, "line"))
        return [f"{name} {value}" for name in own if (value := getattr(self, name)) is not None]

    def _conditions(self) -> list[str]:
        parts = (
            self.seconds is not None and f"for {self.seconds:g} s",
            self.threshold and f"threshold {self.threshold:g}",
            self.days,
            self.dates and f"on {self.dates}",
            self.except_dates and f"not on {self.except_dates}",
            self.hours and f"{self.hours} {self.timezone or ''}".strip(),
            self.cooldown and f"cooldown {self.cooldown:g} s",
        )
        return [part for part in parts if isinstance(part, str)]

    @property
    def scheduled(self) -> bool:
        return bool(self.hours or self.days or self.dates or self.except_dates)

    def applies_at(self, wall_clock: datetime | None) -> bool:
        """Where the time of day is unknown, a rule always applies."""
        if wall_clock is None or not self.scheduled:
            return True
        local = wall_clock.astimezone(self.timezone) if self.timezone else wall_clock
        return any(map(self._applies_on, schedule.shift_days(self.hours, local)))

    def _applies_on(self, day: date) -> bool:
        if schedule.is_among(day, self.except_dates):
            return False
        if self.days and day.weekday() in schedule.weekdays(self.days):
            return True
        return schedule.is_among(day, self.dates) or not (self.days or self.dates)
