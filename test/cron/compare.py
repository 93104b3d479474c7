#!/usr/bin/python3
"""compare.py PROGRAM COUNT: compares next times with croniter's, over seeded random expressions.

They may differ in three ways, where coppice follows cron: at a change of daylight saving; for */2 as the day
beside a weekday, or the reverse, which croniter takes as either; and for a day or weekday that lists every
value, which it takes as *. A search minute by minute must then agree with coppice.
"""

import random
import subprocess
import sys
from collections import Counter
from datetime import datetime

import pytz
from croniter import CroniterBadDateError, croniter

ZONES = [
    "UTC",
    "Europe/Paris",
    "America/New_York",
    "Australia/Lord_Howe",
    "Asia/Kathmandu",
    "America/Santiago",
]
CHANGES = ["2027-03-14", "2027-03-28", "2027-04-04", "2027-09-05", "2027-10-03", "2027-10-31", "2027-11-07"]
FIELDS = [(0, 59, ""), (0, 23, ""), (1, 31, ""), (1, 12, "jan feb mar apr may jun jul aug sep oct nov dec")]
FIELDS += [(0, 6, "sun mon tue wed thu fri sat")]
HOUR = 3600


def random_field(dice, first, last, names):
    """Its text, and the values that it means."""
    step = dice.randint(2, min(last, 15))
    if dice.random() < 0.55:
        return (
            ("*", set(range(first, last + 1)))
            if dice.random() < 0.8
            else (f"*/{step}", set(range(first, last + 1, step)))
        )
    items, values = [], set()
    for _ in range(dice.choice([1, 1, 2, 3])):
        low, high = sorted(dice.sample(range(first, last + 1), 2))
        start, end = (names.split()[n - first] if names and dice.random() < 0.4 else n for n in (low, high))
        text, means = dice.choice(
            [
                (f"{start}", [low]),
                (f"{start}-{end}", range(low, high + 1)),
                (f"{start}-{end}/{step}", range(low, high + 1, step)),
            ]
        )
        items.append(text)
        values.update(means)
    return ",".join(items), values


def random_case(dice):
    fields = [random_field(dice, *field) for field in FIELDS]
    near_change = int(datetime.fromisoformat(dice.choice(CHANGES) + "T00:00Z").timestamp()) + dice.randint(
        -9 * HOUR, 9 * HOUR
    )
    return dice.choice(ZONES), dice.choice([near_change, dice.randint(1_800_000_000, 2_000_000_000)]), fields


def search(zone, after, fields):
    """The rules of the manual, applied to each minute in turn."""
    texts, (minutes, hours, days, months, weekdays) = zip(*fields)
    join = all if texts[2][0] == "*" or texts[4][0] == "*" else any

    def shown(time):
        return time + int(datetime.fromtimestamp(time, zone).utcoffset().total_seconds())

    def has_date(local):
        date = datetime.utcfromtimestamp(local)
        return date.month in months and join([date.day in days, date.isoweekday() % 7 in weekdays])

    def matches(local):
        return local // 60 % 60 in minutes and local // HOUR % 24 in hours and has_date(local)

    time = after - after % 60 - 3 * HOUR
    latest = shown(time)
    while True:
        time += 60
        local = shown(time)
        news = [local] if local <= latest and len(hours) == 24 else range(latest + 60, local + 1, 60)
        if time > after and any(map(matches, news)):
            return time
        latest = max(latest, local)
        if not any(has_date(local + hour * HOUR) for hour in (0, 14)):
            time += 12 * HOUR
            latest = shown(time)


def reason_to_differ(zone, after, fields, times):
    day, weekday = fields[2][0], fields[4][0]
    if "*" not in (day, weekday) and "*" in (day[0], weekday[0]):
        return "a stepped * in one day field, beside the other: both must match"
    if "*" not in (day, weekday) and (len(fields[2][1]) == 31 or len(fields[4][1]) == 7):
        return "a day field that lists every value, beside the other: either may match"
    if None in times:
        return "croniter finds no date"
    offsets = {datetime.fromtimestamp(time, zone).utcoffset() for time in (after - HOUR, after, *times)}
    return "daylight saving" if len(offsets) > 1 else None


def main(program, count):
    dice = random.Random(1)
    cases = [random_case(dice) for _ in range(int(count))]
    expressions = [" ".join(text for text, _ in fields) for _, _, fields in cases]
    questions = "".join(f"{zone} {after} {text}\n" for (zone, after, _), text in zip(cases, expressions))
    answers = subprocess.run(
        [program], input=questions, text=True, capture_output=True, check=True
    ).stdout.splitlines()
    assert len(answers) == len(cases)
    tally = Counter()
    for (name, after, fields), expression, answer in zip(cases, expressions, answers):
        zone, ours = pytz.timezone(name), None if answer == "that date never comes" else int(answer)
        try:
            theirs = int(croniter(expression, datetime.fromtimestamp(after, zone)).get_next(float))
        except CroniterBadDateError:
            theirs = None
        reason = "the same" if ours == theirs else reason_to_differ(zone, after, fields, (ours, theirs))
        if ours != theirs and (not reason or ours is not None and ours != search(zone, after, fields)):
            print(f"{expression!r} in {name} after {after}: {ours}, and croniter has {theirs}")
            reason = "unexplained"
        tally[reason] += 1
    for reason, number in tally.most_common():
        print(f"{number:7} {reason}")
    return "unexplained" in tally


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
