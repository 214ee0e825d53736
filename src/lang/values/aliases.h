/* aliases.h - which values may be one Python object.
 *
 * Values never change, so a change in place only rebinds the name that it goes through. Whatever else holds the object
 * would keep the old value, where Python shows the new one. To find those holders, each list, dict and record has the
 * set of objects that it may be, which grows where paths meet. */
#ifndef BARN_LANG_VALUES_ALIASES_H
#define BARN_LANG_VALUES_ALIASES_H

#include "lang/compiler.h"

/* aliases.c. NULL is the empty set. */
const object_set *objects_new(compiler *c);
/* All the records of a prefix. */
const object_set *objects_of_place(compiler *c, const place *p);
/* `a` itself, if it holds all of `b`. */
const object_set *objects_join(compiler *c, const object_set *a, const object_set *b);
bool objects_meet(const object_set *a, const object_set *b);
/* Whether all were made after object number `since`. */
bool objects_are_newer(const object_set *set, uint32_t since);
bool objects_are_repeated(const object_set *set);

value *value_with_objects(compiler *c, value *v, const object_set *set);
/* The same for a record, or for each of those in a list. */
value *records_with_objects(compiler *c, value *v, const object_set *set);
/* Makes a list, dict or record a new object, unless it is one already. */
value *value_identify(compiler *c, value *v);
/* The same for all the values within. */
value *value_identify_all(compiler *c, value *v);
/* The list with its items marked as each being in it several times. */
value *list_of_repeats(compiler *c, value *list);
/* As the next round of a loop sees `v`: what was made after object number `since` differs from what that round makes.
 */
value *value_age(compiler *c, value *v, uint32_t since);
/* Whether `v`, or anything within it, may be one of the objects. */
bool value_may_hold(compiler *c, value *v, const object_set *set);

/* `v` with each value directly within it replaced; `v` itself if none changes. */
typedef value *value_visitor(compiler *c, value *v, void *context);
value *value_visit_items(compiler *c, value *v, value_visitor *visit, void *context);

/* changes.c */
/* The binding of a name, other than `owner`, that may hold one of the objects; or NULL. */
const binding *other_holder(compiler *c, const object_set *set, const binding *owner);
/* Whether `list` is one, and no name but `b` may hold it. */
bool holds_alone(compiler *c, const binding *b, const value *list);
/* Where paths meet, a list that had one holder on each becomes a new object. Otherwise it would seem to be shared with
 * whatever has, on one path, the list of another path, as after `if full: groups.append(group); group = []`. */
value *list_renew(compiler *c, value *list);
/* Adds to the current frame's `iterations`: `target` goes through `items`, the value of `iterable`. */
void note_iteration(compiler *c, const syntax *target, const syntax *iterable, value *items);
/* Refuses to change the list, array or dict `v`, which `target` gives, if something else may hold it. */
void prepare_change(compiler *c, const syntax *target, const value *v);
/* Refuses an operand that is in hand, if a change from number `first` on, made by a later operand, has missed it. */
void check_operand(compiler *c, value *v, size_t first);
/* After the field of `old`, a record or a list of them, was assigned through `target`, and the new records became the
 * objects `changed`: makes it an error to read the old field through anything else. */
void spoil_other_holders(compiler *c, const syntax *target, value *old, const char *field, const object_set *changed);
/* Does that once more, for all the changes from number `first` on, after the bindings were taken back. */
void spoil_again(compiler *c, size_t first);
/* Whether an item of the list may have been changed in place, from change number `first` on. */
bool items_were_changed(compiler *c, value *list, size_t first);

#endif
