"""The package's metadata names the licence of everything in it."""

import configparser
import re

from .helpers import REPOSITORY


def test_the_metadata_names_the_licence_of_each_data_file():
    config = configparser.ConfigParser()
    config.read(REPOSITORY / "setup.cfg", "utf-8")
    notice = (REPOSITORY / "spacy_attn_deps" / "data" / "NOTICE.md").read_text("utf-8")
    licences = re.findall(r"(?m)^\| `.* \| \[?([^]|]+)(?:\]\S+)? \|$", notice)
    declared = config["metadata"]["license_expression"].split(" AND ")
    assert set(declared) == {name.replace(" ", "-") for name in licences} >= {"MIT", "CC-BY-SA-4.0"}
