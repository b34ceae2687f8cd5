#!/bin/bash
# Neo4j from Maven Central: a real Bolt server for the graph contract, since no registry has Memgraph.
set -euo pipefail

version=5.26.12
target="$(cd "$(dirname "$0")/../../.." && pwd)/.stack/neo4j"

if ! command -v java >/dev/null || ! command -v mvn >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends maven
fi
[ -f "$target/lib/neo4j-$version.jar" ] && exit

rm -rf "$target"
mkdir -p "$target"
cat >"$target/pom.xml" <<POM
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>rootward</groupId>
  <artifactId>bolt-server</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.neo4j</groupId>
      <artifactId>neo4j</artifactId>
      <version>$version</version>
    </dependency>
  </dependencies>
</project>
POM
# The folder gets its name last, so that an interrupted download is started again.
mvn -q -B -f "$target/pom.xml" org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$target/partial"
mv "$target/partial" "$target/lib"
