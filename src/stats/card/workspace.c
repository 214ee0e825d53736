/* workspace.c - a card as a HistFactory workspace in pyhf's JSON, version 1.0.0. */
#include "stats/card/card.h"
#include <barn/output.h>
#include <math.h>

#define STRENGTH "mu"

static void add_modifier(json_object *modifiers, const char *name, const char *type, json_object *data) {
    json_object *modifier = json_append_object(modifiers);
    g_autofree char *word = g_strdelimit(g_strdup(name), "/", ':'); /* pyhf cuts a name at a slash */
    json_put_text(modifier, "name", word);
    json_put_text(modifier, "type", type);
    json_put(modifier, "data", data);
}

static void add_shift(json_object *modifiers, const barn_shift *shift, size_t bins) {
    json_object *data = json_object_new_object();
    if (shift->rate_up) {
        json_put_number(data, "hi", shift->rate_up);
        json_put_number(data, "lo", shift->rate_down);
    } else {
        json_put(data, "hi_data", barn_json_numbers(shift->up, bins));
        json_put(data, "lo_data", barn_json_numbers(shift->down, bins));
    }
    add_modifier(modifiers, shift->name, shift->rate_up ? "normsys" : "histosys", data);
}

static bool add_sample(json_object *samples, const card_channel *channel, const card_template *t, barn_error *err) {
    for (size_t i = 0; i < json_length(samples); i++)
        if (json_text_is(json_at(samples, i), "name", t->name))
            return barn_fail(err, BARN_ERROR_ANALYSIS, "the group '%s' has both signal and background; split it",
                             t->name);
    json_object *sample = json_append_object(samples), *errors = json_object_new_array();
    json_put_text(sample, "name", t->name);
    json_put(sample, "data", barn_json_numbers(t->yields.values, channel->bins));
    json_object *modifiers = json_put_array(sample, "modifiers");
    if (t->is_signal) add_modifier(modifiers, STRENGTH, "normfactor", NULL);
    for (size_t i = 0; i < channel->bins; i++) json_append(errors, barn_json_number(sqrt(t->yields.variances[i])));
    g_autofree char *statistics = g_strconcat("staterror_", channel->name, NULL);
    add_modifier(modifiers, statistics, "staterror", errors);
    for (const barn_shift *shift = t->yields.shifts; shift < t->yields.shifts + t->yields.shift_count; shift++) {
        if (g_str_equal(shift->name, STRENGTH))
            return barn_fail(err, BARN_ERROR_ANALYSIS,
                             "'" STRENGTH "' is the signal's strength in a workspace; rename that uncertainty");
        add_shift(modifiers, shift, channel->bins);
    }
    return true;
}

bool card_save_workspace(const barn_card *card, const char *path, barn_error *err) {
    g_autoptr(json_object) top = json_object_new_object();
    json_object *channels = json_put_array(top, "channels"), *observations = json_put_array(top, "observations");
    CARD_EACH(card_channel, channel, card->channels) {
        json_object *own = json_append_object(channels), *observation = json_append_object(observations);
        json_put_text(own, "name", channel->name);
        json_object *samples = json_put_array(own, "samples");
        CARD_EACH(card_template, t, channel->templates) {
            if (!add_sample(samples, channel, t, err)) return false;
        }
        json_put_text(observation, "name", channel->name);
        json_put(observation, "data", barn_json_numbers(channel->observed, channel->bins));
    }
    json_object *measurement = json_append_object(json_put_array(top, "measurements"));
    json_put_text(measurement, "name", "measurement");
    json_object *config = json_put_object(measurement, "config");
    json_put_text(config, "poi", STRENGTH);
    json_put_array(config, "parameters");
    json_put_text(top, "version", "1.0.0");
    g_autofree char *text = barn_json_take_print(g_steal_pointer(&top), err);
    g_autofree char *line = text ? g_strconcat(text, "\n", NULL) : NULL;
    return line && barn_output_save(path, 0, line, strlen(line), err);
}
