// What the server sends and takes. The Go types of the same names have the comments.

interface DiffRow {
  kind: "same" | "added" | "removed" | "remark";
  old?: number;
  new?: number;
  parts: { text: string; changed?: boolean }[];
}

interface DiffPage {
  rows: DiffRow[];
  rest: number;
  before?: string;
  after?: string;
  remark?: string;
}

interface Outcome {
  message: string;
  warnings?: string[];
  receipt?: string;
  command?: string;
  isUndo?: boolean;
}

interface RemarkRow {
  what: string;
  why: string;
}

interface FileRow {
  name: string;
  path?: string;
  how: string;
  isOutside?: boolean;
  isBinary?: boolean;
  added?: number;
  removed?: number;
  remark?: string;
}

type WayPast = "skip" | "force";

interface Reversal {
  id: string;
  path?: string;
  isPromptOnly?: boolean;
  way?: WayPast;
  fingerprint?: string;
}

interface Preview {
  fingerprint: string;
  files?: FileRow[];
  subject?: string;
  git?: string[];
  conflicts?: RemarkRow[];
  ways?: WayPast[];
  warnings?: string[];
  remarks?: string[];
}

type Risk = "high" | "medium" | "low";
type Way = "merge" | "mine" | "agents";

interface ChangeRow {
  id: string;
  path: string;
  from?: string;
  kind: string;
  risk: Risk;
  reason: string;
  added?: number;
  removed?: number;
  isOutput?: boolean;
  conflict?: string;
  ways?: Way[];
  paths?: { path: string; kind: string; risk: Risk; reason: string }[];
}

interface TestAnswer {
  command: string;
  log?: string[];
  isRunning: boolean;
  ended?: string;
  hasPassed: boolean;
  summary: string;
  isStale: boolean;
}

interface ChangesAnswer {
  project: string;
  changes?: ChangeRow[];
  hasAdvisor: boolean;
  test?: TestAnswer;
  done?: Outcome[];
}

interface Choice {
  ids: string[];
  isConfirmed?: boolean;
  way?: Way;
}

interface EntryRow {
  id: string;
  kind: "command" | "tool" | "outside" | "undo";
  time: string;
  title: string;
  subject: string;
  state?: string;
  canUndo?: boolean;
  files?: FileRow[];
  fileCount: number;
  git?: string[];
  unkept?: RemarkRow[];
  refused?: RemarkRow[];
}

interface PromptRow {
  id: string;
  time: string;
  text: string;
  subject: string;
  isRewound?: boolean;
  isPartial?: boolean;
}

interface GroupRow {
  agent: string;
  session: string;
  prompt?: PromptRow;
  entries?: EntryRow[];
}

interface EntriesRequest {
  most: number;
  session: string;
  path?: string;
  search: string;
  stamp?: string;
}

interface EntriesAnswer {
  stamp: string;
  project?: string;
  groups?: GroupRow[];
  hasMore?: boolean;
  remarks?: string[];
  done?: Outcome[];
}

interface Counts {
  files: number;
  added: number;
  removed: number;
  isPartial?: boolean;
}

interface StoreAnswer {
  kinds: string[];
  projects: { name: string; sizes: string[]; total: string }[];
  remarks: string[];
}

type Nothing = Record<string, never>;

// Each action has its request and its answer.
interface Actions {
  "/diff": [{ from: number } & ({ id: string; side?: Way } | { subject: string; path?: string }), DiffPage];
  "/undo/preview": [Reversal, Preview];
  "/undo": [Reversal, Outcome];

  "/changes": [{ isFirst: boolean }, ChangesAnswer];
  "/advice": [Nothing, string[] | null];
  "/apply": [Choice, Outcome];
  "/discard": [Choice, Outcome];
  "/resolve": [Choice, Outcome];
  "/verify": [{ approved?: string }, { toApprove?: { text: string; source: string } }];
  "/test": [Nothing, TestAnswer | null];
  "/cancel": [Nothing, Nothing];

  "/entries": [EntriesRequest, EntriesAnswer];
  "/counts": [string[], Record<string, Counts>];
  "/files": [{ subject: string; from: number }, { files?: FileRow[]; rest: number }];
  "/rewind/preview": [Reversal, Preview];
  "/rewind": [Reversal, Outcome];
  "/store": [Nothing, StoreAnswer];
}
