from datetime import UTC, datetime

import numpy as np
import pytest

from streamlda.evaluation.split import chosen, readings

MARCH = datetime(2024, 3, 1, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-01", " 2024/3/1 ", "20240301", "2024-03", "1 March 2024", "Mar 1st, 2024"),
        *("march 2024", "2024-03-01T08:00+08:00", "2024-03-01 00:00 UTC"),
        *("29 Feb 2024 19:00 EST", "1 March 2024 01:00 GMT+1", "2024年3月1日"),
        *("1709251200", "1709251200000"),
    ],
)
def test_a_date_is_read_as_people_type_it(text):
    assert readings(text)[0] == MARCH


def test_the_order_of_day_and_month_is_never_guessed():
    assert readings("13/03/2024") == readings("03/13/2024") == [MARCH + 12 * 86_400]
    assert readings("01/03/2024", "%d/%m/%Y") == readings("2024-03-01", "%d/%m/%Y") == [MARCH]
    with pytest.raises(ValueError, match="day or the month"):
        readings("01/03/2024")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("soon", "not a date"),
        ("", "not a date"),
        ("2024-02-30", "not a date"),
        ("May 5", "no year"),
    ],
)
def test_what_is_no_date_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        readings(text)


def test_a_number_is_a_year_unless_the_data_counts_time_that_way():
    year = datetime(2024, 1, 1, tzinfo=UTC).timestamp()
    assert chosen(readings("2024"), np.array([year - 5, np.nan, MARCH])) == year
    assert chosen(readings("2024"), np.array([MARCH, MARCH + 5])) == year
    assert chosen(readings("2024"), np.array([2019.0, 2026.0])) == 2024
