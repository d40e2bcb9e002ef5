// Generated from the kernel's wire types by js/scripts/generate_wire.py.

export type Category = "linear" | "conv" | "attention" | "recurrent" | "embedding" | "activation" | "norm" | "pool" | "reduce" | "math" | "layout" | "quantize" | "control" | "constant" | "other";

export type Topic = "linear" | "conv" | "depthwise_conv" | "transposed_conv" | "max_pool" | "average_pool" | "global_pool" | "resize" | "flatten" | "dropout" | "sum" | "product" | "concat" | "layer_norm" | "rms_norm" | "batch_norm" | "group_norm" | "instance_norm" | "relu" | "relu6" | "leaky_relu" | "elu" | "gelu" | "silu" | "mish" | "sigmoid" | "tanh" | "softmax" | "hard_swish" | "hard_sigmoid" | "embedding" | "token_embedding" | "position_embedding" | "patch_embedding" | "class_token" | "attention" | "self_attention" | "causal_attention" | "cross_attention" | "attention_core" | "query" | "key" | "value" | "query_key_value" | "attention_output" | "rotary" | "mask" | "position_bias" | "feed_forward" | "gated_feed_forward" | "gate" | "up" | "down" | "mixture" | "router" | "experts" | "encoder_layer" | "decoder_layer" | "transformer_layer" | "residual" | "bottleneck" | "inverted_residual" | "squeeze_excitation" | "inception" | "dense_layer" | "dense_block" | "lstm" | "gru" | "rnn" | "output_head" | "classifier" | "normal_cell" | "reduction_cell" | "channel_shuffle" | "first_token";

export type Glyph = "sum" | "product" | "concat";

export type ReportKind = "fine" | "non-finite" | "failure" | "drift" | "warning";

export interface OverlayClass {
  label: string;
  /** Any CSS colour. If absent, the front end picks one. */
  color?: string;
}

/** Data that colours boxes. A box without a value is drawn as having none, never as zero. */
export interface Overlay {
  name: string;
  title: string;
  unit?: string;
  /** If present, values index this list. Otherwise they lie on a scale. */
  classes?: Array<OverlayClass>;
  values: Array<[string, number]>;
  /** The whole model's amount, where the values add up. */
  total?: number;
  note?: string;
  /** The title of the table that ranks the boxes, where "Heaviest blocks" would not fit. */
  ranking?: string;
  /** Why a box has no value. On a box that has one, it means that the value is a lower bound. */
  flags?: Array<[string, string]>;
  /** What is wrong at a box. It takes the place of the value. */
  alarms?: Array<[string, string]>;
  /** Where on the ramp the least value lies, if even that should stand out. */
  floor?: number;
  /** A few more words on a box's value, for the table that ranks them. */
  remarks?: Array<[string, string]>;
  /** Each stack's members, if the values are read by depth. They then lie on a log scale. */
  stacks?: Array<[string, Array<string>]>;
}

export interface Highlight {
  color: string;
  boxes: Array<string>;
  /** The groups around those boxes, each with how many it holds. */
  holders: Array<[string, number]>;
}

export interface TourStep {
  caption: string;
  /** Where the camera goes. Absent for the whole model, and empty if an update removed them. */
  boxes?: Array<string>;
  /** The groups to open, whose levels are sent. */
  open: Array<string>;
  highlights: Array<Highlight>;
}

export interface Tour {
  /** Another one means another tour. */
  serial: number;
  steps: Array<TourStep>;
  /** The groups that are open only during the steps that list them. */
  closes: Array<string>;
}

export interface SourceLines {
  /** The file's name and the line, without folders. */
  place: string;
  /** The installed package that holds the file. Empty for the user's own code. */
  library: string;
  line: number;
  lines: Array<[number, string]>;
}

/** What came of a run, of comparing two, or of a call that failed. */
export interface RunReport {
  kind: ReportKind;
  headline: string;
  notes: Array<string>;
  /** The box that it is about, after the groups around it. Empty if there is none. */
  way: Array<string>;
  /** For the inspector of that box. */
  title?: string;
  /** What follows the headline of a common mistake. */
  explanation?: string;
  code?: SourceLines;
  error?: string;
  /** Whose words `error` is. */
  speaker?: string;
  /** The name and shape of each input of a failing operator. */
  inputs?: Array<[string, string]>;
  /** If the operator is folded into that box, the id and label of each value that it touches. */
  tensors?: Array<[string, string]>;
}

/** Where a box's numbers lie in each `WatchedStep`. */
export interface WatchedBox {
  id: string;
  /** Those that train. */
  parameters: Array<number>;
  result?: number;
  alarm?: string;
}

/** The picture for a box's exhibit, or for the feature maps beside it. */
export interface Sprite {
  box: string;
  /** A PNG as a data address. Empty if the maps are unknown. */
  picture: string;
  channels?: Array<number>;
}

export interface PromptState {
  /** What the reader can give the model: `text`, `image`, both or neither. */
  takes: Array<string>;
  text: string;
  /** What was silenced or replaced in the run, in words. */
  changes?: Array<string>;
}

/** What is painted over the levels that have been sent. */
export interface Decorations {
  overlays: Array<Overlay>;
  highlights: Array<Highlight>;
  /** Each box that has a note, and its text in Markdown. The levels that hold them are sent. */
  notes?: Array<[string, string]>;
  tour?: Tour;
  reports?: Array<RunReport>;
  /** The id of the run whose tensors the kernel holds. */
  run?: string;
  sprites?: Array<Sprite>;
  prompt?: PromptState;
  hasGradients?: boolean;
  /** With these, the page colours any step of a training loop while the kernel is busy. */
  watched?: Array<WatchedBox>;
}

export type BoxKind = "op" | "input" | "output" | "tensor" | "group" | "repeat" | "function" | "fusion" | "branch" | "loop" | "idle";

export type SideInput = "mask" | "bias" | "positions" | "cache" | "encoder" | "context";

/** A value as one level sees it. */
export interface ValueInfo {
  id: string;
  /** Absent when it equals the id. */
  name?: string;
  /** Short: f32, bf16, i64, u8, bool, string. */
  dtype?: string;
  /** Absent for an unknown rank. Symbols are abbreviated, and an unknown dimension is `?`. */
  shape?: Array<string>;
  /** The whole type, when it is no plain tensor. */
  container?: string;
  constant?: "constant" | "weight";
  /** Every element of a small constant. */
  preview?: string;
  attrs?: Array<[string, string]>;
}

/** An argument or a result of a box. */
export interface Pin {
  /** The operator's name for it. Empty on a group. */
  name: string;
  /** An id in the level's values. Absent for an omitted argument. */
  value?: string;
  /** It has no link, because it is a constant or folded operators compute it. */
  inside?: true;
}

/** How a box differs from the earlier version. A removed one is no part of the model. */
export interface BoxChange {
  kind: "fused" | "changed" | "added" | "removed";
  /** What a fusion replaced, or the aspects that changed. */
  text?: string;
  /** A name, then its text before and after. */
  attrs?: Array<[string, string, string]>;
  types?: Array<[string, string, string]>;
}

/** The members of a stack that have one structure. */
export interface StackVariant {
  /** Each one's number in the stack, and its box. */
  members: Array<[number, string]>;
  /** Which they are: `the first of 6`, `every other layer: sliding window`. Empty for all. */
  text: string;
}

/** The part in one level of a dependency that is not drawn. It ends at the box that lists it. */
export interface UnseenSegment {
  port: string;
  /** The box that it comes from. Absent for the level's frame. */
  source?: string;
  /** It leads from the box that lists it to the frame instead. */
  leaves?: true;
  /** The port on the frame, where it is not `port`. */
  outerPort?: string;
  /** Its target waits for a call to end. */
  control?: true;
  steers?: true;
  /** Its source only shows the value, so a trace upstream does not go there. */
  onlyForward?: true;
}

/** The sizes of one example's feature map. */
export interface Slab {
  channels: number;
  height: number;
  width: number;
  /** The same sizes, in the tensor's own order. */
  text: string;
  /** How many of its channels a run shows in the slab's place. */
  maps?: number;
}

export interface TokensExhibit {
  kind: "tokens";
  /** Each position and its text. The position -1 stands for those that are left out. */
  tokens: Array<[number, string]>;
}

export interface ImageExhibit {
  kind: "image";
  width: number;
  height: number;
}

export interface HeadsExhibit {
  kind: "heads";
  count: number;
  columns: number;
  side: number;
}

export interface Bar {
  label: string;
  share: number;
  /** The share without the run's replacements. */
  before?: number;
  /** Its id, if it can be appended to the text. */
  token?: number;
}

export interface PredictionExhibit {
  kind: "prediction";
  heading: string;
  bars: Array<Bar>;
}

export type Exhibit = TokensExhibit | ImageExhibit | HeadsExhibit | PredictionExhibit;

/** A box. It is the same whether it is open or closed. */
export interface WireBox {
  id: string;
  kind: BoxKind;
  /** What its author or its format calls it. Search finds it by this too. */
  label: string;
  /** The heading that is drawn, where that is not `label`. */
  title?: string;
  /** A second line, or the text after an open frame's title. */
  detail?: string;
  /** A third line while it is closed. It takes the place of `shapes`. */
  note?: string;
  /** It joins two paths, and is drawn as a small circle. */
  glyph?: Glyph;
  /** What the inspector explains about it. */
  topic?: Topic;
  /** What in the graph shows that its title is true. */
  evidence?: string;
  /** All the notes on its role, of which the box shows those that fit. */
  settings?: Array<string>;
  /** A call that holds the whole model, so that its frame says nothing. */
  wrapper?: true;
  /** Of a stack, its members by structure, in the order of their first members. */
  variants?: Array<StackVariant>;
  /** Its result, where that is a new stage of a convolutional network. */
  slab?: Slab;
  /** What it shows of a run while it is closed. A picture comes apart, as a `Sprite`. */
  exhibit?: Exhibit;
  /** The main shapes in and out, for a third line while it is closed. */
  shapes?: string;
  category: Category;
  op?: string;
  domain?: string;
  /** The node's whole name, or the scope's path. */
  name?: string;
  /** Its inside is the level with the same id, which may not have been sent yet. */
  canOpen?: true;
  repeat?: number;
  /** What differs between a stack's members, and how. */
  differences?: Array<[string, string]>;
  /** The group comes from the graph's structure, not from its author. */
  inferred?: true;
  /** How many operators it stands for, if more than one. */
  ops?: number;
  parameters?: number;
  inputs: Array<Pin>;
  outputs: Array<Pin>;
  attrs?: Array<[string, string]>;
  /** For the inspector: its class, its source line and the like. */
  facts?: Array<[string, string]>;
  /** The operator and name of each node that is folded into it. */
  folded?: Array<[string, string]>;
  /** The names of the constants that those read and the values they make, apart from its pins. */
  foldedValues?: Array<string>;
  /** The dotted paths of the modules that it stands for, alone or with other boxes. */
  modules?: Array<string>;
  /** The output ports that an input port reaches. A port not listed reaches all of them. The empty port stands for the box's own operators, without the folded ones. */
  reach?: Array<[string, Array<string>]>;
  unseen?: Array<UnseenSegment>;
  change?: BoxChange;
  /** How many changed nodes lie in it, besides its own. */
  changesHeld?: number;
  /** The operator and name of each earlier node that became one of its constants. */
  precomputed?: Array<[string, string]>;
  /** Where the model's call stopped. */
  failed?: "here" | "inside";
  /** It stands for layers that never ran, and has no links. This is their frame's heading. */
  idle?: string;
}

/** The part of a link that lies in one level. An end whose box is the empty string lies on the level's own frame. It continues in the parent level, in the segments that meet the frame's box at the same port. */
export interface Segment {
  id: string;
  source: string;
  target: string;
  /** The id of its value in the level's values. A control link's port has no value. */
  port: string;
  /** The port at the source, where it is not `port`: a call names a value anew. */
  sourcePort?: string;
  targetPort?: string;
  /** The target's name for this input, where the order of its arguments matters. */
  argument?: string;
  /** What the attention in its target takes it as. It is no part of the main path. */
  side?: SideInput;
  /** It leads from the way down of a U to the way up. */
  skip?: true;
  control?: true;
  /** A real back edge of a loop. */
  back?: true;
  /** So many boxes read the value that each shows a labelled stub instead of a line. */
  stub?: true;
  /** It decides what the target runs, as a condition does, so it affects all of its inside. */
  steers?: true;
  /** Only the earlier version had it. */
  ghost?: true;
  /** It carries an input of the operator that failed. */
  refused?: true;
}

/** The inside of one box, or of the whole model when the id is the empty string. */
export interface Level {
  id: string;
  /** In reading order. */
  boxes: Array<WireBox>;
  links: Array<Segment>;
  values: Array<ValueInfo>;
}

export interface WireRewrite {
  kind: "fused" | "changed" | "added" | "removed" | "folded";
  text: string;
  count: number;
  /** Where to see it, as indices of `places`. */
  stops: Array<number>;
}

export interface ChangeList {
  headline: string;
  littleMatched: boolean;
  rewrites: Array<WireRewrite>;
  /** In reading order, each box with the index of the one around it, or -1. */
  places: Array<[string, number]>;
}

/** The fact sheet, in words. */
export interface Facts {
  /** The most telling facts, for the status line. */
  phrases: Array<string>;
  /** Each title, with its labels and their texts. */
  sections: Array<[string, Array<[string, string]>]>;
  /** Where the parameters lie: a kind of layer, its share as text, and its count. */
  shares: Array<[string, string, number]>;
}

export interface Summary {
  name: string;
  description: string;
  ops: number;
  parameters: number;
  /** Each abbreviation in shapes, with the model's own name for that dimension. */
  symbols: Array<[string, string]>;
  warnings: Array<string>;
  changes?: ChangeList;
  /** They come with the last stage of a scene. */
  facts?: Facts;
  /** It is a live model, which knows which of its parameters train. */
  canTrain?: true;
  /** The model's call stopped, so the levels hold only what ran. */
  failed?: true;
}

export interface Snapshot {
  summary: Summary;
  levels: Array<Level>;
}

/** Removes by id, then replaces by id or appends. A level that is not held starts empty. */
export interface LevelDelta {
  id: string;
  boxes?: Array<WireBox>;
  links?: Array<Segment>;
  values?: Array<ValueInfo>;
  removedBoxes?: Array<string>;
  removedLinks?: Array<string>;
  removedValues?: Array<string>;
  /** The ids of all boxes, when appending does not give their order. */
  order?: Array<string>;
}

export interface Delta {
  summary?: Summary;
  levels?: Array<LevelDelta>;
  removedLevels?: Array<string>;
}

/** A snapshot at `rev`, or the delta that leads from `rev - 1` to it. */
export interface Revision {
  rev: number;
  /** JSON, compressed with zlib, in base64. */
  data: string;
}

export type ExportFormat = "html" | "svg" | "png" | "pdf" | "dot";

/** Asks for the traits that the page may have missed. Answered by null, after them. */
export interface SyncRequest {
  method: "sync";
  /** The page's revision. The scene is sent only if it is newer. Null asks for every trait. */
  held: number | null;
}

/** Answered by the front end's source, for a page that cannot find the widget that holds it. */
export interface FrontEndRequest {
  method: "frontEnd";
}

/** Answered by the operator's documentation in Markdown, or by null if it has none. */
export interface DocRequest {
  method: "doc";
  box: string;
}

/** Answered by `TensorStats`. */
export interface TensorRequest {
  method: "tensor";
  box: string;
  value: string;
}

/** Answered by `Captured`, or by null if the run did not observe the value. */
export interface CapturedRequest {
  method: "captured";
  box: string;
  value: string;
  isGradient?: boolean;
}

/** Answered by a list of `ParameterGradient`, for the parameters that a box holds. */
export interface GradientsRequest {
  method: "gradients";
  box: string;
}

export interface ParameterGradient {
  name: string;
  /** The norm of its gradient, or why it has none. */
  text: string;
  /** Its id, if it has a gradient to look at. */
  value?: string;
}

export interface Plane {
  /** Those of the rows and of the columns. */
  axes: [number, number];
  /** A position on every axis. It is ignored on those two. */
  index: Array<number>;
}

/** Answered by `HeatMap`. Without a plane, the kernel chooses one. */
export interface HeatMapRequest {
  method: "heatMap";
  box: string;
  value: string;
  isGradient?: boolean;
  plane: Plane | null;
}

/** Answered by `HeadMap`, or by null unless the box holds exactly one attention. */
export interface HeadRequest {
  method: "head";
  box: string;
  head: number;
}

/** Answered by `Sheet`, or by null if the box's result has no feature maps. */
export interface SheetRequest {
  method: "sheet";
  box: string;
  page: number;
}

/** A whole box, unless a head or a channel is named. */
export interface Silence {
  box: string;
  head?: number;
  channel?: number;
}

/** Runs the model as before, but for what is given here. Answered by null. */
export interface RunRequest {
  method: "run";
  text?: string;
  /** A file, in base64. */
  image?: string;
  append?: number;
  silence?: Silence;
  restore?: boolean;
}

/** Answered by a list of `RemoteHit`, from the levels that have not been sent. */
export interface SearchRequest {
  method: "search";
  query: string;
}

/** Answered by the file, in base64. */
export interface ExportRequest {
  method: "export";
  format: ExportFormat;
  /** The boxes to draw, if not the whole view. */
  focus?: Array<string>;
}

export interface OutputPort {
  box: string;
  value: string;
}

export interface HistoryAction {
  kind: "begin" | "undo" | "redo";
}

/** Changes nothing. Answered by why each input cannot take the source, or by empty text. */
export interface ProbeAction {
  kind: "probe";
  source: OutputPort;
  /** Each box with the index of an input. */
  targets: Array<[string, number]>;
}

export interface ConnectAction {
  kind: "connect";
  source: OutputPort;
  target: [string, number];
}

export interface RemoveAction {
  kind: "remove";
  boxes: Array<string>;
}

export interface AttributeAction {
  kind: "attribute";
  box: string;
  name: string;
  text: string;
}

export interface OutputAction {
  kind: "output";
  source: OutputPort;
}

export type EditAction = HistoryAction | ProbeAction | ConnectAction | RemoveAction | AttributeAction | OutputAction;

/** Answered by null. A refusal is the reply's error. */
export interface EditRequest {
  method: "edit";
  serial: number;
  action: EditAction;
}

export interface TensorStats {
  /** Minimum, maximum, mean and the like. */
  rows: Array<[string, string]>;
  /** Equal bins over the finite values. Empty if there are none. */
  histogram: Array<number>;
  bounds: [string, string];
  /** The first elements. */
  sample: string;
}

export interface Captured {
  stats: TensorStats;
  range: string;
  /** The counts of NaNs and infinities, in words. */
  flaws: string;
  /** Its elements were within the memory budget. */
  kept: boolean;
  canMap: boolean;
}

export interface HeatMap {
  plane: Plane;
  /** A vector is given as one row. */
  shape: Array<number>;
  rank: number;
  /** How many rows and columns a cell stands for. It holds their NaN, else one that stands out. */
  block: [number, number];
  /** Row by row as little-endian float64, in base64. */
  cells: string;
  /** Of the axes. An unknown one has the empty name. */
  names?: Array<string>;
}

/** The queries or the keys of an attention. */
export interface HeadSide {
  size: number;
  /** How many of them a cell stands for. It holds their highest weight. */
  block: number;
  tokens?: Array<string>;
  /** The input that shows those tokens. */
  box?: string;
}

/** The keys lie over this image row by row, after `first` others. */
export interface ImagePatches {
  picture: string;
  rows: number;
  columns: number;
  first: number;
}

export interface HeadMap {
  head: number;
  heads: number;
  queries: HeadSide;
  keys: HeadSide;
  /** Row by row as little-endian shares of 65,535, in base64. */
  cells: string;
  patches?: ImagePatches;
}

export interface Tiles {
  picture: string;
  columns: number;
  count: number;
}

/** One page of a result's channels. */
export interface Sheet {
  page: number;
  first: number;
  channels: number;
  maps: Tiles;
  kernels?: Tiles;
}

/** All the boxes that stand for the module that a search names. */
export interface ModuleBoxes {
  boxes: Array<string>;
  /** The boxes around them. */
  open: Array<string>;
}

export interface RemoteHit {
  box: string;
  label: string;
  name: string;
  /** The boxes to open, outermost first. */
  path: Array<string>;
  module?: ModuleBoxes;
}

export interface PageDoc {
  text: string;
  boxes: Array<string>;
}

export interface PageTensor {
  /** Each box that shows it, with the value's id there. */
  pins: Array<[string, string]>;
  /** Absent if it could not be read. */
  stats?: TensorStats;
}

export interface PageValue {
  box: string;
  value: string;
  captured: Captured;
  first?: HeatMap;
  /** The whole tensor as little-endian float64, in base64. */
  elements?: string;
}

export interface PageMaps {
  box: string;
  heads: Array<HeadMap>;
  sheets: Array<Sheet>;
}

export interface PageVersion {
  /** The packed `Delta` from the version before to this one. Empty for the first. */
  forward: string;
  /** Its reverse. */
  back: string;
  decorations: string;
  /** Each index into the page's docs, with the boxes that it describes in this version. */
  docs: Array<[number, Array<string>]>;
  tensors?: Array<PageTensor>;
}

/** What an exported page knows in place of a kernel. */
export interface PageAnswers {
  docs: Array<PageDoc>;
  tensors?: Array<PageTensor>;
  /** Some levels were left out. */
  partial: boolean;
  versions?: Array<PageVersion>;
  values?: Array<PageValue>;
  maps?: Array<PageMaps>;
}

export type Request = SyncRequest | FrontEndRequest | DocRequest | TensorRequest | CapturedRequest | GradientsRequest | HeatMapRequest | HeadRequest | SheetRequest | RunRequest | SearchRequest | ExportRequest | EditRequest;

export interface RequestMessage {
  kind: "request";
  /** Unique across front ends, because every one of them hears every reply. */
  id: string;
  request: Request;
}

export type Result = string | TensorStats | Captured | HeatMap | HeadMap | Sheet | Array<RemoteHit> | Array<ParameterGradient> | Array<string> | number | null;

export interface ReplyMessage {
  kind: "reply";
  id: string;
  result?: Result;
  error?: string;
}

/** What the loader needs of a widget's state. An exported page has none of it. */
export interface LoaderTraits {
  /** The widget's own model id, which anywidget does not pass on. */
  _widget_id: string;
  /** A reference to the hidden widget whose `source` is the front end. */
  _front_end: string | null;
  /** A loader without a view sets this once the page has the front end. */
  _is_imported?: boolean;
}

export type Direction = "down" | "right" | "up" | "left";

export type TraceDirection = "upstream" | "downstream";

export interface Trace {
  boxes: Array<string>;
  direction: TraceDirection;
}

/** Asks each view to move its camera. Only a new `serial` counts. */
export interface Focus {
  serial: number;
  boxes: Array<string>;
  /** The camera goes to their insets, which then show in a view of any width. */
  insets?: true;
}

/** Where a camera is, told by a box, so that it holds in a layout that is made afresh. */
export interface CameraPlace {
  box: string;
  /** Where the box's upper left corner is in the picture's part of the screen, in pixels. */
  x: number;
  y: number;
  scale: number;
  /** The size of the whole view at the time, with its panels. */
  width: number;
  height: number;
  direction: Direction;
}

/** Where the camera last came to rest, and what it had been asked to show by then. */
export interface Bookmark {
  /** Absent if the camera would choose its place again by itself. */
  place?: CameraPlace;
  /** The serial of `_focus`, or 0. */
  focus: number;
  /** The tour's serial and step, or the empty string. */
  step: string;
  /** The box selected last, or the empty string. */
  selected: string;
}

export interface VersionList {
  labels: Array<string>;
  /** The one that the levels show. `version` is ahead of it until the kernel has answered. */
  shown: number;
  /** Why the last one that was asked for is not shown. */
  error?: string;
  /** Whether edits have taken away the marks of what changed since the version before. */
  marksHidden?: boolean;
}

export interface MemorySpace {
  name: string;
  peak: number;
  live: number;
  step: number;
  capacity: number | null;
}

export interface MemoryTensor {
  name: string;
  type: string;
  space: string;
  offset: number;
  size: number;
  first: number;
  last: number;
  /** The index of the tensor that it lies within, or -1. */
  shares: number;
  box: number;
  category: Category;
}

/** A memory plan. Boxes are indices into `boxes`, and -1 is none. */
export interface MemoryChart {
  version: number;
  /** What it was planned for: the sizes that were given, or else the inputs' fixed shapes. */
  sizes: string;
  spaces: Array<MemorySpace>;
  /** Each id with its frame, which comes earlier in the list. */
  boxes: Array<[string, number]>;
  /** Each operator type with its box. */
  steps: Array<[string, number]>;
  tensors: Array<MemoryTensor>;
  unknown: Array<string>;
  notes: Array<string>;
}

/** One backward pass, as norms. -1 stands for none, and -2 for one that is not finite. */
export interface WatchedStep {
  number: number;
  loss?: number;
  gradients: Array<number>;
  weights: Array<number>;
  updates: Array<number>;
  changes: Array<number>;
  activations: Array<number>;
  /** Its scaled gradients overflowed, so the loop dropped it. */
  skipped?: true;
}

export interface WatchLog {
  steps: Array<WatchedStep>;
  firstWeights: Array<number>;
  isLive: boolean;
  /** The number of the first step with a NaN. */
  firstFault: number | null;
}

export interface EditState {
  /** Counts the scenes since editing began. A request for an earlier one is refused. */
  serial: number;
  /** What each edit did, oldest first. */
  done?: Array<string>;
  undone?: Array<string>;
  /** Why this model cannot be edited. */
  obstacle?: string;
}

/** The widget's state. It alone is enough to draw the picture. */
export interface Traits {
  _snapshot: Revision;
  /** The deltas between the snapshot and `_batch`. It may lag until the kernel is idle. */
  _log: Array<Revision>;
  /** The latest delta. */
  _batch: Revision | null;
  /** The newest revision, announced when idle, so that a lost last message shows as a gap. */
  _latest: number;
  /** `Decorations`, packed like a revision's data. */
  _decorations: string;
  _focus: Focus | null;
  /** What the kernel is still working on, or the empty string. */
  _progress: string;
  _versions: VersionList | null;
  /** `MemoryChart`, packed, or the empty string. */
  _memory: string;
  /** `WatchLog`, packed, or the empty string. */
  _watch: string;
  /** The steps that follow those of the log, packed. */
  _watch_tail: string;
  _edits: EditState;
  /** Two-way, like all below: `category`, `parameters`, or an overlay's name. */
  _color: string;
  /** The number of the step on show, or null for the latest. */
  _watch_step: number | null;
  _trace: Trace | null;
  _editing: boolean;
  _bookmark: Bookmark | null;
  selection: Array<string>;
  expanded: Array<string>;
  /** The boxes whose insides are drawn beside the overview. For a stack, one of its members. */
  insets: Array<string>;
  height: number;
  direction: Direction;
  plumbing: boolean;
  version: number;
  /** The index of the tour's current step, or null while it is closed. */
  step: number | null;
}
