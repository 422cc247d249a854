import pytest

from pie_dist.errors import InputError, brief, suggest
from pie_dist.settings import check_settings


class Untyped:
    def __init__(self, centre=True, rate=0.5, mode="on"):
        pass


def test_a_value_of_any_size_is_shown_briefly():
    vast = ["x"]
    for _ in range(50):
        vast = [vast] * 10
    for value in (vast, 10**5000, "x" * 10**6):
        assert len(brief(value)) <= 120
        assert suggest(value, ["a", "b"]) == "Choose from: a, b."
    assert len(suggest("a", ["x" * 10**6])) < 150
    assert brief([1, "two"]) == "[1, 'two']"


def test_a_long_message_keeps_its_field_and_its_remedy():
    message = str(InputError(f"games.noise: {'9' * 10**6} is wrong. Lower it."))
    assert len(message) <= 3000
    assert message.startswith("games.noise: 9")
    assert message.endswith("9 is wrong. Lower it.")


@pytest.mark.parametrize(
    ("given", "remedy"), [({"centre": "no"}, "true or false"), ({"rate": "0,3"}, "decimal point")]
)
def test_a_setting_without_a_type_is_not_given_text_by_mistake(given, remedy):
    with pytest.raises(InputError, match=remedy):
        check_settings(Untyped, given, "mine")


def test_a_setting_without_a_type_takes_anything_else():
    given = {"centre": "auto", "rate": [1, 2], "mode": "off"}
    assert check_settings(Untyped, given, "mine") == given
