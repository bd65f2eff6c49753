"""One small file for each language, and what must be found in it.

Each has a function `area` (in any case) documented as "Measures it.", which calls `scale`, holds the number 42 and the
string "a b", and where the language allows has a local `hidden`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    language: str
    comment: str
    text: str
    outline: str
    """kind, qualified name and lines of every symbol."""
    imports: str
    references: str


SAMPLES = (
    Sample(
        "python",
        "#",
        '''\
import os.path as p
from a.b import c, d as e
from . import sibling
LIMIT = 1
@register
class Shape(Base):
    sides: Count = 0
    def area(self):
        """Measures it.

        More."""
        hidden = scale(42, "a b")
        return hidden
''',
        "constant LIMIT 4-4, class Shape 6-13, variable Shape.sides 7-7, method Shape.area 8-13",
        "os.path a.b.c a.b.d .sibling",
        "register Base Count c d",
    ),
    Sample(
        "javascript",
        "//",
        """\
import { Base } from "./base";
const fs = require("fs");
export const LIMIT = 1;
class Shape extends Base {
  /** Measures it. */
  area() {
    const hidden = scale(42, "a b");
  }
}
const View = () => <Panel.Title><Icon /></Panel.Title>;
exports.make = function () { return new Shape(); };
Shape.prototype.grow = function () {};
const api = { get() {}, put: () => 1 };
""",
        "constant LIMIT 3-3, class Shape 4-9, method Shape.area 6-8, function View 10-10, function make 11-11, "
        "method Shape.grow 12-12, constant api 13-13, method api.get 13-13, method api.put 13-13",
        "./base fs",
        "Base Title Icon Shape",
    ),
    Sample(
        "typescript",
        "//",
        """\
import type { Unit } from "./unit";
export interface Sized { size(): Unit }
export type Id = string;
enum Side { Left }
export abstract class Shape implements Sized {
  /**
   * Measures it.
   * @returns the area
   */
  area(): number {
    const hidden = <number>scale(42, "a b");
  }
}
""",
        "interface Sized 2-2, method Sized.size 2-2, type Id 3-3, enum Side 4-4, class Shape 5-13, "
        "method Shape.area 10-12",
        "./unit",
        "Unit Sized",
    ),
    Sample(
        "go",
        "//",
        """\
package shapes
import "math/big"
const Limit = 1
type Shape[T any] struct{ n big.Int }
type Sized interface{ Size() int }
// Measures it.
func (s *Shape[T]) Area() int {
	var hidden = scale(42, "a b")
	return hidden
}
""",
        "constant Limit 3-3, struct Shape 4-4, interface Sized 5-5, method Sized.Size 5-5, method Shape.Area 7-10",
        "math/big",
        "Int",
    ),
    Sample(
        "rust",
        "//",
        """\
use crate::units::{self, Metre as M};
pub struct Shape<T>(T);
impl<T> Sized for Shape<T> {
    /// Measures it.
    #[inline]
    fn area(&self) -> u32 {
        let hidden = scale(42, "a b");
    }
}
cfg_net! {
    pub fn connect() {}
}
macro_rules! square { () => {} }
""",
        "struct Shape 2-2, method Shape.area 6-8, function connect 11-11, macro square 13-13",
        "crate::units crate::units::Metre",
        "Sized Metre",
    ),
    Sample(
        "java",
        "//",
        """\
package app;
import java.util.List;
class Shape extends Base {
    static final int LIMIT = 1;
    /** Measures {@code it}. */
    @Override
    public int area() {
        int hidden = scale(42, "a b");
    }
}
""",
        "class Shape 3-10, constant Shape.LIMIT 4-4, method Shape.area 7-9",
        "java.util.List",
        "Base Override List",
    ),
    Sample(
        "c",
        "//",
        """\
#include <stdio.h>
#define LIMIT 1
typedef struct { int n; } shape;
LIB_EXPORT char *label(shape *s);
int (*hook)(void);
/* Measures it. */
#ifdef WIDE
static long area(long n) {
#else
static int area(int n) {
#endif
    int hidden = scale(42, "a b");
}
""",
        "macro LIMIT 2-2, type shape 3-3, function label 4-4, variable hook 5-5, function area 8-13",
        "stdio.h",
        "shape",
    ),
    Sample(
        "cpp",
        "//",
        """\
#include "base.h"
namespace app {
LIB_NAMESPACE_BEGIN
class LIB_EXPORT Shape : public Base {
  void grow() LOCKS_EXCLUDED(mu_);
  int sides_ GUARDED_BY(mu_);
};
// Box::area()
//
// Measures it.
template <typename T>
int Box<T>::area() const {
  int hidden = util::scale(42, "a b");
}
TEST(ShapeTest, Grows) {}
}
""",
        "class Shape 4-7, method Shape.grow 5-5, variable Shape.sides_ 6-6, "
        "method Box.area 12-14, function Grows 15-15",
        "base.h",
        "Base",
    ),
    Sample(
        "csharp",
        "//",
        """\
using System.Text;
namespace App {
  class Shape : Base
#if FAST
    , IFast
#endif
  {
    public Unit Size { get; }
    /// <summary>
    /// Measures <see cref="it"/>.
    /// </summary>
    [Pure]
    public int Area() {
      var hidden = scale(42, "a b");
    }
  }
}
""",
        "class Shape 3-16, variable Shape.Size 8-8, method Shape.Area 13-15",
        "System.Text",
        "Base IFast Unit Pure",
    ),
    Sample(
        "ruby",
        "#",
        """\
require "json"
module App
  class Shape < Base
    LIMIT = 1
    attr_reader :sides
    # Measures it.
    def area
      hidden = scale(42, "a b")
    end
  end
end
""",
        "module App 2-11, class App.Shape 3-10, constant App.Shape.LIMIT 4-4, variable App.Shape.sides 5-5, "
        "method App.Shape.area 7-9",
        "json",
        "Base",
    ),
    Sample(
        "php",
        "//",
        """\
<?php
namespace App;
use Lib\\Units\\{Metre, Foot as F};
class Shape extends Base {
    const LIMIT = 1;
    /** Measures it. */
    public function area(Unit $unit) {
        $hidden = $this->scale(42, "a b");
    }
}
""",
        "class Shape 4-10, constant Shape.LIMIT 5-5, method Shape.area 7-9",
        "Lib\\Units\\Metre Lib\\Units\\Foot",
        "Base Unit Metre",
    ),
    Sample(
        "bash",
        "#",
        """\
source ./lib.sh
LIMIT=1
# Measures it.
area() {
  local hidden=1
  scale 42 "a b"
}
""",
        "constant LIMIT 2-2, function area 4-7",
        "./lib.sh",
        "",
    ),
    Sample(
        "kotlin",
        "//",
        """\
package app
import lib.Base
class Shape : Base() {
    val sides = 0
}
interface Sized
/** Measures it. */
fun Shape.area(): Int {
    val hidden = scale(42, "a b")
}
""",
        "class Shape 3-5, variable Shape.sides 4-4, interface Sized 6-6, method Shape.area 8-10",
        "lib.Base",
        "Base Int",
    ),
    Sample(
        "swift",
        "//",
        """\
import Foundation
struct Shape: Sized {
    let sides = 0
}
extension Shape {
    /// Measures it.
    func area() -> Int {
        let hidden = scale(42, "a b")
    }
}
""",
        "struct Shape 2-4, variable Shape.sides 3-3, method Shape.area 7-9",
        "Foundation",
        "Sized Int",
    ),
    Sample(
        "scala",
        "//",
        """\
package app
import lib.{Base, Unit => U}
trait Shape extends Base {
  val sides = 0
  /** Measures it. */
  def area: Int = {
    val hidden = scale(42, "a b")
  }
}
""",
        "trait Shape 3-9, constant Shape.sides 4-4, method Shape.area 6-8",
        "lib.Base lib.Unit",
        "Base Int",
    ),
    Sample(
        "lua",
        "--",
        """\
local util = require("app.util")
local Shape = {}
--- Measures it.
---@return number
function Shape:area()
  local hidden = util.scale(42, "a b")
end
Shape.grow = function() end
""",
        "variable Shape 2-2, method Shape.area 5-7, method Shape.grow 8-8",
        "app.util",
        "",
    ),
    Sample(
        "notebook",
        "#",
        '''\
%matplotlib inline
!pip install numpy
import numpy
def area():
    """Measures it."""
    hidden = scale(42, "a b")
''',
        "function area 4-6",
        "numpy",
        "",
    ),
    Sample(
        "objc",
        "//",
        """\
#import "Base.h"
@interface Shape : Base
@end
@implementation Shape
/// Measures it.
- (int)area {
    int hidden = scale(42, @"a b");
}
@end
""",
        "class Shape 2-3, method Shape.area 6-8",
        "Base.h",
        "Base",
    ),
    Sample(
        "powershell",
        "#",
        """\
. ./base.ps1
class Shape : Base { [int]$Sides }
# Measures it.
function area {
    $hidden = scale 42 "a b"
}
""",
        "class Shape 2-2, variable Shape.Sides 2-2, function area 4-6",
        "./base.ps1",
        "Base",
    ),
    Sample(
        "vue",
        "//",
        """\
<template><p>function fake() {}</p></template>
<script setup lang="ts">
import Icon from "./Icon.vue"
// Measures it.
function area(): number {
  const hidden = scale(42, "a b")
}
</script>
""",
        "function area 5-7",
        "./Icon.vue",
        "Icon",
    ),
    Sample(
        "elixir",
        "#",
        '''\
defmodule App.Shape do
  alias App.{Base, Unit}
  @limit 1
  @doc """
  Measures it.

      def example, do: 1
  """
  @spec area(term) :: integer
  def area(nil), do: 0

  def area(shape) do
    hidden = scale(42, "a b")
  rescue
    _ -> shape |> recover
  end
  defmacrop empty?(x), do: x
end
''',
        "module App.Shape 1-18, constant App.Shape.limit 3-3, function App.Shape.area 10-16, "
        "macro App.Shape.empty? 17-17",
        "App.Base App.Unit",
        "recover",
    ),
    Sample(
        "haskell",
        "--",
        """\
module Shape (area) where
import qualified Data.Map as M
data Shape = Dot
  | Box
class Sized a where
  size :: a -> Int
instance Sized Shape where
  size _ = 1
-- | Measures it.
area :: Shape -> Int
area Dot = 0
area Box = scale 42 "a b"
  where
    hidden = 1
(<+>) :: Shape -> Shape -> Shape
a <+> b = a
""",
        "type Shape 3-4, interface Sized 5-6, method Sized.size 6-6, method Shape.size 8-8, function area 10-14, "
        "function <+> 15-16",
        "Data.Map",
        "Shape Int",
    ),
    Sample(
        "zig",
        "//",
        """\
const std = @import("std");
pub const limit = 1;
pub const Shape = struct {
    /// Measures it.
    pub fn area(self: Shape) u32 {
        const hidden = scale(42, "a b");
    }
};
pub fn List(comptime T: type) type {
    return struct {
        fn push() void {}
    };
}
""",
        "constant limit 2-2, struct Shape 3-8, method Shape.area 5-7, function List 9-13, function List.push 11-11",
        "std",
        "Shape",
    ),
    Sample(
        "dart",
        "//",
        """\
import 'package:app/base.dart';
class Shape extends Base {
  /// Measures it.
  @override
  Future<int> area() async {
    final hidden = scale(42, "a b");
    if (hidden) {
    }
  }
}
""",
        "class Shape 2-10, method Shape.area 5-9",
        "package:app/base.dart",
        "Base",
    ),
    Sample(
        "sql",
        "--",
        """\
CREATE TABLE IF NOT EXISTS app.shapes (
    id int
);
-- Measures it.
create or replace function area() returns int
as $$
select scale(42, 'a b') from shapes
$$;
""",
        "struct shapes 1-3, function area 5-8",
        "",
        "shapes",
    ),
    Sample(
        "perl",
        "#",
        """\
use App::Base;
# Measures it.
sub area {
    my $hidden = scale(42, "a b");
}
""",
        "function area 3-5",
        "App::Base",
        "",
    ),
    Sample(
        "r",
        "#",
        """\
library(stats)
#' Measures it.
area <- function(x) {
  hidden <- scale(42, "a b")
}
""",
        "function area 3-5",
        "stats",
        "",
    ),
    Sample(
        "ocaml",
        "",
        """\
open Base
module Shape = struct
  (** Measures it. *)
  let area shape =
    let hidden = scale 42 "a b" in
    hidden
end
""",
        "module Shape 2-7, function Shape.area 4-6",
        "Base",
        "",
    ),
    Sample(
        "clojure",
        ";",
        """\
(ns app.shape
  (:require [app.base :as base]))
(defn area
  "Measures it."
  [shape]
  (let [hidden (base/scale 42 "a b")]))
""",
        "function area 3-6",
        "app.base",
        "",
    ),
    Sample(
        "erlang",
        "%",
        """\
-include("base.hrl").
-record(shape, {sides}).
%% @doc Measures it.
area(dot) -> 0;
area(_) ->
    scale(42, "a b").
""",
        "class shape 2-2, function area 4-6",
        "base.hrl",
        "",
    ),
    Sample(
        "julia",
        "#",
        '''\
using Units
struct Shape
end
"""
Measures it.
"""
function area(s::Shape)
    hidden = scale(42, "a b")
end
grow(s) = s
''',
        "struct Shape 2-3, function area 7-9, function grow 10-10",
        "Units",
        "Shape",
    ),
    Sample(
        "never-heard-of-it",
        "//",
        """\
import shapes.base
// Measures it.
pub fn area(shape: Shape) {
  let hidden = scale(42, "a b")
}
""",
        "function area 3-5",
        "shapes.base",
        "Shape",
    ),
)
