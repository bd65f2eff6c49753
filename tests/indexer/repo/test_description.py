import pytest

from pgrecall.indexer.repo.description import leading_comment

APACHE = """\
// Copyright 2020 The Authors.
//
// Licensed under the Apache License, Version 2.0 (the "License");
// you may not use this file except in compliance with the License.
//
//      https://www.apache.org/licenses/LICENSE-2.0
//
// Unless required by applicable law or agreed to in writing, software
// distributed under the License is distributed on an "AS IS" BASIS.
"""


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("python", '#!/usr/bin/env python\n# -*- coding: utf-8 -*-\n# pylint: disable=all\n"""Draws\nshapes."""\n'),
        ("python", "# Copyright (c) 2020 A\n# SPDX-License-Identifier: MIT\n\nr'''Draws shapes.'''\n"),
        ("javascript", '"use strict";\n/* eslint-disable */\n/**\n * @file Draws shapes.\n * @author A\n */\n'),
        ("go", APACHE + "\n//go:build linux\n\n// Draws shapes.\npackage shapes\n"),
        ("cpp", APACHE + "//\n// -------\n// File: shapes.h\n// -------\n//\n// Draws shapes.\n#include <a>\n"),
        ("c", "#ifndef A_H\n#define A_H\n/*****\n * Draws shapes.\n *\n * Copyright (C) A\n *****/\n"),
        ("rust", "#![deny(warnings)]\n//! Draws shapes.\n\n/// A dot.\nstruct Dot;\n"),
        ("php", "<?php\n\ndeclare(strict_types=1);\n\n/** Draws shapes. */\n"),
        ("ruby", "# frozen_string_literal: true\n\n# Draws shapes.\nmodule Shapes\n"),
        ("bash", "#!/bin/sh\n# shellcheck disable=SC1\n# Draws shapes.\n# vim: set ts=2:\n"),
        ("elixir", 'defmodule Shapes do\n  @moduledoc """\n  Draws shapes.\n  """\n'),
        ("haskell", "{-# LANGUAGE CPP #-}\n-- |\n-- Module: Shapes\n-- License: BSD3\n--\n-- Draws shapes.\nmodule A"),
        ("haskell", "{-|\nModule      : A\nDescription : Draws shapes.\nCopyright   : (c) A\n-}\nmodule A"),
        ("lua", "--[[\nDraws shapes.\n]]\n"),
        ("sql", "-- Draws shapes.\nSELECT 1; -- one\n"),
        ("yaml", "---\n# Draws shapes.\na: 1\n"),
        ("html", "<!DOCTYPE html>\n<!-- Draws shapes. -->\n"),
    ],
)
def test_finds_the_description_among_the_boilerplate(language, text):
    assert leading_comment(text, language) == "Draws shapes."


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("java", APACHE + "package a;\n"),
        ("python", "import os\n# About the next line.\n"),
        ("python", ""),
        ("rust", "/// About the struct.\nstruct Dot;\n"),
        ("elixir", 'defmodule A do\n  @moduledoc false\n  @doc "About f."\n'),
        ("javascript", "/*!\n * lib\n * MIT Licensed\n */\n\n/**\n * Module dependencies.\n */\n"),
        ("swift", "//\n//  Shape.swift\n//\n//  Created by A on 1/2/20.\n//\n"),
        ("json", '{"a": 1}'),
    ],
)
def test_is_empty_without_a_description(language, text):
    assert leading_comment(text, language) == ""


def test_a_file_may_be_about_licences():
    text = '"""Checks that each dependency has an approved license."""'
    assert leading_comment(text, "python") == text.strip('"')


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("markdown", "---\na: b\n---\n<!-- x -->\n# Shapes\n\n[![ci](a)](b)\n\nDraws\n[shapes](url).\n\nMore.\n"),
        ("rst", ".. _label:\n\n======\nShapes\n======\n\n.. note::\n\n   No.\n\nDraws shapes.\n"),
    ],
)
def test_a_document_gives_its_title_and_first_paragraph(language, text):
    assert leading_comment(text, language) == "Shapes: Draws shapes."


def test_a_long_description_is_cut_at_a_word():
    summary = leading_comment("# many words\n" * 200, "python")
    assert 480 < len(summary) <= 500
    assert summary.endswith(("many…", "words…"))
