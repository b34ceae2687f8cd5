"""Jira's two kinds of text: Cloud's Atlassian Document Format, and Data Center's wiki markup."""

import re
from typing import Any

_DEEPEST = 50
_WIKI_BLOCK = re.compile(r"\{(code|noformat)(?::[^}\n]*)?\}\n?(.*?)\n?\{\1\}", re.DOTALL)
_BLOCKS = frozenset({"paragraph", "heading", "blockquote", "panel", "table", "expand", "rule"})


def plain(text: Any) -> str:
    """Either kind as Markdown, in which code and stack traces keep their lines."""
    if isinstance(text, str):
        fenced = _WIKI_BLOCK.sub(r"\n```\n\2\n```\n", text.replace("\r\n", "\n"))
        return re.sub(r"\{\{(.+?)\}\}", r"`\1`", fenced).strip()
    return re.sub(r"\n{3,}", "\n\n", _render(text, 0)).strip()


def _render(node: Any, depth: int) -> str:
    if not isinstance(node, dict) or depth > _DEEPEST:
        return ""
    kind, about = node.get("type"), node.get("attrs") or {}
    inner = "".join(_render(child, depth + 1) for child in node.get("content") or ())
    match kind:
        case "text":
            marks = {mark.get("type"): mark.get("attrs") or {} for mark in node.get("marks") or ()}
            text = f"`{node.get('text', '')}`" if "code" in marks else str(node.get("text", ""))
            link = marks.get("link", {}).get("href", text)
            return text if link == text else f"[{text}]({link})"
        case "hardBreak":
            return "\n"
        case "codeBlock":
            return f"```{about.get('language') or ''}\n{inner}\n```\n\n"
        case "listItem" | "taskItem" | "decisionItem":
            return "- " + inner.strip().replace("\n", "\n  ") + "\n"
        case "bulletList" | "orderedList" | "taskList" | "decisionList" | "tableRow":
            return inner + "\n"
        case "tableCell" | "tableHeader":
            return " ".join(inner.split()) + " | "
        case "media" | "mediaInline":
            return f"[attachment {about.get('alt', '')}".rstrip() + "]\n"
    # Mentions, emoji, statuses and cards keep their text in an attribute.
    shown = inner or str(about.get("text") or about.get("url") or "")
    return shown + "\n\n" if kind in _BLOCKS else shown


def as_document(text: str) -> dict[str, Any]:
    # A text node may not be empty.
    lines = [{"type": "text", "text": line} for line in text.split("\n") if line.strip()]
    paragraphs = [{"type": "paragraph", "content": [line]} for line in lines]
    return {"type": "doc", "version": 1, "content": paragraphs}


def as_wiki(text: str) -> str:
    """Shown as it is, so that it mentions nobody and embeds nothing."""
    return "{noformat}\n" + re.sub(r"\{(?=noformat)", "{ ", text, flags=re.I) + "\n{noformat}"
