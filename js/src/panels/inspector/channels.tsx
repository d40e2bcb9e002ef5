// Every channel of a box's result as a sheet, and a first layer's kernels.
import { useMemo, useState } from "preact/hooks";
import type { Tiles, WireBox } from "../../wire";
import { Section } from "../parts";
import { useLastAnswer } from "../request";
import { useView } from "../view";
import { SilenceButton } from "./silence";

/** As in scene/exhibits/sheets.py. */
const PAGE = 64;

interface GridProps {
  tiles: Tiles;
  noun: string;
  first: number;
  chosen: number | undefined;
  choose(channel: number): void;
}

function Grid({ tiles: { picture, columns, count }, noun, first, chosen, choose }: GridProps) {
  return (
    <div class="gvp-sheet">
      <img src={picture} alt="" />
      <div style={{ gridTemplateColumns: `repeat(${columns}, 1fr)` }}>
        {Array.from({ length: count }, (_, at) => first + at).map((channel) => (
          <button
            type="button"
            tabIndex={channel === (chosen ?? first) ? 0 : -1}
            aria-label={`${noun} ${channel}`}
            title={`${noun} ${channel}`}
            aria-pressed={channel === chosen}
            onClick={() => choose(channel)}
          />
        ))}
      </div>
    </div>
  );
}

/** Shows nothing unless the box's result is a stack of feature maps. */
export function ChannelsOf({ box: { id } }: { box: WireBox }) {
  const { session } = useView();
  const { exploring } = session;
  const run = session.decorations.value.run;
  const spot = exploring.channel.value;
  const chosen = spot?.box === id ? spot.at : undefined;
  const [turned, turn] = useState<{ page: number; from: number | undefined } | null>(null);
  const page = turned && turned.from === chosen ? turned.page : Math.floor((chosen ?? 0) / PAGE);
  const ask = useMemo(
    () => (run ? () => exploring.sheet(id, page) : null),
    [exploring, run, id, page],
  );
  const sheet = useLastAnswer(ask).result;
  if (!run || !sheet) return null;
  const { first, channels, maps, kernels } = sheet;
  const choose = (at: number) => {
    exploring.channel.value = { box: id, at };
  };
  const shared = { first, chosen, choose };
  const range = `Channels ${first}–${first + maps.count - 1} of ${channels.toLocaleString("en-US")}`;
  return (
    <>
      <Section title={channels > PAGE ? range : channels > 1 ? `All ${channels} channels` : "Map"}>
        <Grid tiles={maps} noun="Channel" {...shared} />
        {channels > PAGE && (
          <label class="gvp-slice">
            page
            <input
              type="range"
              aria-label="Page of channels"
              max={Math.ceil(channels / PAGE) - 1}
              value={page}
              onInput={(event) => turn({ page: event.currentTarget.valueAsNumber, from: chosen })}
            />
          </label>
        )}
        <p class="gvp-muted">Blue is positive and orange negative, each map on its own scale.</p>
        {chosen !== undefined && (
          <SilenceButton wish={{ box: id, channel: chosen }}>
            {`Silence channel ${chosen}`}
          </SilenceButton>
        )}
      </Section>
      {kernels && (
        <Section title="Kernels">
          <Grid tiles={kernels} noun="Kernel" {...shared} />
        </Section>
      )}
    </>
  );
}
