import pytest

from streamstylo.errors import UserError
from streamstylo.settings import load_settings


@pytest.fixture
def load(tmp_path):
    def read(text="", **environ):
        (tmp_path / "settings.toml").write_bytes(text.encode())
        return load_settings(
            tmp_path / "settings.toml", {f"STREAMSTYLO_{name}": value for name, value in environ.items()}
        )

    return read


def test_the_environment_wins_over_the_file_and_options_over_both(load, tmp_path):
    settings = load(
        '\ufeffport = 1\r\ndepth = "full"\r\n[detectors.spam]\r\nmode = "shadow"',
        PORT="2",
        DETECTORS_SPAM_THRESHOLD="0.7",
    )
    assert (settings.port, settings.depth) == (2, "full")
    assert (settings.detector("spam").mode, settings.detector("spam").threshold) == ("shadow", 0.7)
    environ = {"STREAMSTYLO_CONFIG": str(tmp_path / "settings.toml"), "STREAMSTYLO_DEPTH": "auto"}
    assert load_settings(environ=environ, depth="fast", port=None).port == 1
    assert load_settings(environ=environ, depth="fast").depth == "fast"


def test_lists_and_tables_come_from_the_environment(load):
    settings = load(ALLOW_ACCOUNTS="a, b", CHANNELS='{"market": {"exempt": ["spam"]}}', LEARN="false", LANGUAGETOOL="")
    assert settings.allow.accounts == {"a", "b"}
    assert settings.channels["market"].exempt == {"spam"}
    assert (settings.learn, settings.languagetool) == (False, None)


def test_letter_case_and_numbers_as_ids_do_not_matter(load):
    typed = load(
        'Depth = "Fast"\n[Detectors.Spam]\nMODE = "Shadow"\ncooldown-hours = 2\n[allow]\naccounts = [42, "Kim"]'
    )
    assert typed == load(
        'depth = "fast"\n[detectors.spam]\nmode = "shadow"\ncooldown_hours = 2\n[allow]\naccounts = ["42", "Kim"]'
    )


@pytest.mark.parametrize("service", ["", "KAFKA_", "REVIEW_PAGE_"])
def test_the_variables_that_kubernetes_sets_for_a_service_are_no_settings(load, service):
    links = {
        **dict.fromkeys(("SERVICE_HOST", "PORT_6066_TCP_ADDR"), "10.0.0.1"),
        **dict.fromkeys(("SERVICE_PORT", "SERVICE_PORT_METRICS", "PORT_6066_TCP_PORT"), "6066"),
        **dict.fromkeys(("PORT", "PORT_6066_TCP"), "tcp://10.0.0.1:6066"),
        "PORT_6066_TCP_PROTO": "tcp",
    }
    assert load("port = 7", **{service + name: value for name, value in links.items()}) == load("port = 7")


@pytest.mark.parametrize(
    ("text", "environ", "message"),
    [
        ("brokr = 'x'", {}, "Unknown setting `brokr`. Did you mean `broker`"),
        ("[detectors.spam]\ntreshold = 1", {}, "`detectors.spam.treshold`"),
        ("[detectors.spam]\nthreshold = 7", {}, "threshold"),
        ("depth = 'deep'", {}, "`depth` must be one of auto, fast, full"),
        ("port = 1\nPORT = 2", {}, "`port` is set twice"),
        ("port = ", {}, "Cannot read the settings file"),
        ("kafka = 1", {"KAFKA_GROUP": "g"}, "kafka"),
        ("", {"BROKR": "x"}, "STREAMSTYLO_BROKR.*Did you mean STREAMSTYLO_BROKER"),
        ("", {"PORT": "many"}, "port"),
        ("", {"KAFKA_PORT": "9092", "SERVICE_HOST": "10.0.0.1"}, "STREAMSTYLO_KAFKA_PORT"),
        ("", {"CHANNELS": "market"}, "STREAMSTYLO_CHANNELS must be a JSON object"),
    ],
)
def test_a_wrong_setting_is_named(load, text, environ, message):
    with pytest.raises(UserError, match=message):
        load(text, **environ)
