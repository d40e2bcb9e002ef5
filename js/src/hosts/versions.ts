import type { PageAnswers, PageVersion, Revision } from "../wire";
import type { StandaloneHost } from "./standalone";

/** Answers changes of `version` as a kernel would, from the deltas that the page holds. */
export function serveVersions(host: StandaloneHost, versions: readonly PageVersion[]): void {
  let rev = host.get("_snapshot").rev;
  const follow = () => {
    const list = host.get("_versions");
    const shown = host.get("version");
    const target = versions[shown];
    if (!list || !target || list.shown === shown) return;
    const deltas =
      shown > list.shown
        ? versions.slice(list.shown + 1, shown + 1).map(({ forward }) => forward)
        : versions
            .slice(shown + 1, list.shown + 1)
            .map(({ back }) => back)
            .reverse();
    const _log = deltas.map((data): Revision => ({ rev: ++rev, data }));
    host.update({ _log, _decorations: target.decorations, _versions: { ...list, shown } });
  };
  follow();
  host.listen(follow, () => {});
}

/** The same box may be another operator, or read other weights, in another version. */
export function answersAt(answers: PageAnswers, index: number): PageAnswers {
  const version = answers.versions?.[index];
  if (!version) return answers;
  const docs = version.docs.map(([at, boxes]) => ({ text: answers.docs[at]?.text ?? "", boxes }));
  return { ...answers, ...version, docs };
}
