// From a path as a program printed it, which may be only the end of one, to the file.
import { about } from "../api.js";
import { useLoad } from "../hooks.js";
import { Card, Empty, Heading, Loaded } from "../parts/basics.js";
import { fileHref, versionOf } from "../parts/links.js";
import { meant } from "../parts/places.js";
import { useVersion } from "../reading/version.js";
import { replace } from "../router.js";
import { html, useEffect } from "../vendor/libraries.js";

function Candidates({ repository, query }) {
  const { name } = repository;
  const { path = "", line, folder } = query;
  const found = useLoad(async () => {
    const { entries } = await repository.get("files", { query: path.slice(-200), limit: 100 });
    return meant(
      entries.map((each) => each.path),
      path,
      folder,
    );
  }, [path, folder]);
  const to = (file) => fileHref(name, file, line, versionOf(query));
  useEffect(() => {
    if (found.value?.length === 1) replace(to(found.value[0]));
  }, [found.value]);
  const show = (paths) => html`<ul class="rows">
    ${paths.map((file) => html`<li><a class="row mono" href=${to(file)}>${file}</a></li>`)}
    ${!paths.length && html`<${Empty}>The index of ${name} has no such file. It may be a library's, or one that the agent made and dropped.<//>`}
  </ul>`;
  return html`<${Loaded} from=${found} show=${show} />`;
}

export function Place({ name, route: { query } }) {
  const loaded = useVersion(name, versionOf(query));
  const show = (repository) =>
    html`<${Candidates} repository=${about(repository, true)} query=${query} />`;
  return html`<${Heading} title=${query.path ?? ""} />
    <${Card} flush title="Files with this name"><${Loaded} from=${loaded} show=${show} /><//>`;
}
