"""One name for a JVM library, whether code imports its packages or a manifest declares it."""

_DOMAINS = frozenset({"com", "org", "net", "io", "dev", "edu"})
_UMBRELLAS = frozenset({"org.apache", "org.eclipse", "org.codehaus", "org.jetbrains", "io.github"})
# Widely used libraries whose Maven group is not their package.
_PACKAGES = {
    "com.google.code.findbugs": "javax",
    "com.google.code.gson": "com.google.gson",
    "com.google.guava": "com.google.common",
    "com.h2database": "org.h2",
    "com.squareup.okhttp3": "okhttp3",
    "com.squareup.okio": "okio",
    "com.squareup.retrofit2": "retrofit2",
    "io.projectreactor": "reactor",
    "joda-time": "org.joda",
    "junit": "org.junit",
    "log4j": "org.apache.log4j",
    "org.jetbrains.kotlin": "kotlin",
    "org.jetbrains.kotlinx": "kotlinx",
    "org.projectlombok": "lombok",
}


def library_of_package(names: list[str]) -> str:
    """`org.slf4j` or `com.google.gson`: the package, down to where libraries tend to differ."""
    package = [name for name in names[:3] if name[:1].islower()] or names
    if names[0] == "com" or ".".join(names[:2]) in _UMBRELLAS:
        return ".".join(package[:3])
    return ".".join(package[: 2 if names[0] in _DOMAINS else 1])


def library_of_artifact(coordinates: str) -> str:
    """From `group:artifact`. By Maven's convention, a group is the start of its packages' names."""
    group = coordinates.partition(":")[0]
    package = "org.apache.commons" if group.startswith("commons-") else _PACKAGES.get(group, group)
    names = package.split(".")
    return library_of_package(names) if all(map(str.isidentifier, names)) else coordinates
