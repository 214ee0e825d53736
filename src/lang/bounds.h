/* bounds.h - how much an analysis may ask for. docs/limits.md lists these for users. */
#ifndef BARN_LANG_BOUNDS_H
#define BARN_LANG_BOUNDS_H

enum {
    MAX_TEXT_BYTES = 8 << 20,
    MAX_NESTING = 400,        /* of brackets and blocks */
    MAX_SYNTAX_HEIGHT = 1000, /* which a long chain of operators adds to as well */
    MAX_IMPORTS = 256,
    MAX_BUNDLE_BYTES = 256 << 20,

    /* While compiling. */
    MAX_UNROLLED = 1 << 16, /* items in a list of constants, and characters in a string */
    MAX_CALL_DEPTH = 2000,  /* expressions and statements under way, through all calls */
    MAX_VALUE_DEPTH = 32,   /* of lists, tuples and records in one another */
    MAX_SCOPE_DEPTH = 2000, /* cuts, conditions and loops around one statement */
    MAX_STEPS = 10000000,
    MAX_COMPILE_BYTES = 512 << 20,
    MAX_VARIATIONS = 2000,
    MAX_AXIS_BINS = 10000000,

    /* In one event. */
    MAX_LOOP_ITEMS = 1000000000,
    MAX_WHILE_ROUNDS = 100000,
    MAX_CARRIED_ITEMS = 2048, /* in a list that a loop both reads and changes */
};

#endif
