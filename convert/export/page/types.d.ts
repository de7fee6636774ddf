// The types that the page's scripts share. writer.c writes StoredProfile.

/** Numbers as varints, compressed by zlib and written in base64. */
type Column = string;

interface ShownEvent {
	measure: number;
	showsCount: boolean;
	hasWaits: boolean;
	name: string;
	unit: string;
	/** What is counted beside the weight, if anything. */
	countName: string;
}

interface StoredProfile {
	title: string;
	caveats: string[];
	events: ShownEvent[];
	difference?: { summary: string; isInclusive: boolean; oldScale: number; newScale: number };
	/** In milliseconds. `start` is that of the earliest run, or 0 if none has a date. */
	times?: { first: number; width: number; bins: number; start: number };
	nodes: { climb: Column; callee: Column; fn: Column };
	/** Name, image, flags, and the whole name if it is longer. */
	functions: [string, number, number, string?][];
	images: string[];
	rows: Record<'nodeStep'|'context'|'binStep'|'line'|'count'|'weight', Column>;
	contexts: Column;
	labels: Column;
	names: string[];
	lines: Column;
	lineTexts: string[];
}

interface NamedFunction {
	name: string;
	wholeName: string;
	image: string;
	/** It is a process or a thread, above its stacks. */
	isTask: boolean;
	hasChanged: boolean;
}

/** Arrays by node. Node 0 is the root, and a node's descendants follow it, up to `end`. */
interface Tree {
	parent: Int32Array;
	end: Int32Array;
	fn: Int32Array;
	/** No node above it has its function. */
	isOutermost: Uint8Array;
	height: number;
}

/** Arrays by row. Bins and lines count from 1, and 0 means none. */
interface Rows {
	stack: Int32Array;
	context: Int32Array;
	bin: Int32Array;
	/** How many bins it covers, which is 1 unless it is a long wait. */
	length: Float64Array;
	line: Int32Array;
	count: Float64Array;
	weight: Float64Array;
}

/** What rows can be chosen by, besides their time. */
interface Context {
	measure: number;
	isNew: boolean;
	isWaiting: boolean;
	/** Its values by filter: "host", "process", "thread" and "label:KEY". */
	values: Map<string, string[]>;
}

interface SourceLine {
	file: string;
	number: number;
	text: string;
}

/** Arrays by span. The stacks from `first` up to `end` count for the function `fn`. */
interface Spans {
	fn: Int32Array;
	first: Int32Array;
	end: Int32Array;
}

interface Profile {
	tree: Tree;
	/** The stacks are the nodes that have rows. They count from 1, in the order of the tree. */
	nodeOfStack: Int32Array;
	/** By node, and one more: the first stack that is not before it. */
	firstStack: Int32Array;
	/** One for each stack, under that stack's number. They give the functions' own costs. */
	leafSpans: Spans;
	/** They give the functions' total costs, in which a recursive call counts once. */
	outermostSpans: Spans;
	rows: Rows;
	contexts: Context[];
	lines: SourceLine[];
}

/** All that the address keeps. */
interface State {
	event: number;
	filters: Map<string, string>;
	/** The first bin, from 0, and the one after the last. */
	range: [number, number]|null;
	isInverted: boolean;
	/** The steps from the root to the box that fills the graph. */
	zoom: number[];
	/** A function, or 0. */
	chosen: number;
	search: string;
	sort: string;
	hasWholeNames: boolean;
	theme: string;
}

interface Placed {
	box: Box;
	x: number;
	width: number;
}

interface Lane {
	/** The value of the thread filter that chooses it, or '' for all threads. */
	thread: string;
	/** By bin. */
	running: Float64Array;
	waiting: Float64Array;
}

interface TableColumn {
	key: string;
	heading: string;
	valueOf(fn: number): number;
	format(value: number): string;
}

declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
	constructor(format: string);
}
