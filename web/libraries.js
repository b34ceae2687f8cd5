// All that the page takes from libraries.
import htm from "htm";
import { h } from "preact";
import { createLowlight } from "lowlight";
import c from "highlight.js/lib/languages/c";
import cpp from "highlight.js/lib/languages/cpp";
import csharp from "highlight.js/lib/languages/csharp";
import go from "highlight.js/lib/languages/go";
import java from "highlight.js/lib/languages/java";
import javascript from "highlight.js/lib/languages/javascript";
import json from "highlight.js/lib/languages/json";
import kotlin from "highlight.js/lib/languages/kotlin";
import php from "highlight.js/lib/languages/php";
import python from "highlight.js/lib/languages/python";
import ruby from "highlight.js/lib/languages/ruby";
import rust from "highlight.js/lib/languages/rust";
import typescript from "highlight.js/lib/languages/typescript";
import yaml from "highlight.js/lib/languages/yaml";

export { h, render } from "preact";
export { useEffect, useErrorBoundary, useMemo, useRef, useState } from "preact/hooks";
export { parsePatch } from "diff";
export { lexer } from "marked";
export const html = htm.bind(h);
export const lowlight = createLowlight({
  c,
  cpp,
  csharp,
  go,
  java,
  javascript,
  json,
  kotlin,
  php,
  python,
  ruby,
  rust,
  typescript,
  yaml,
});
