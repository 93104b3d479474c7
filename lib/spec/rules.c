#include "spec/rules.h"

#include "base/containers.h"
#include "spec/table_reader.h"

static bool read_kind(struct reader *reader, const struct value *map, struct rule *rule)
{
    int kinds = 0;
    for (enum rule_kind kind = 0; kind < RULE_COUNT; kind++) {
        if (value_is_given(value_find(map, rule_table.keys[kind].name))) {
            rule->kind = kind;
            kinds++;
        }
    }
    if (kinds != 1)
        return reader_error(reader, map->at, "a rule takes one of 'protect', 'max_impact' and 'forbid'%s",
                            kinds ? "; put a '- ' before each" : ", with a value");
    const struct value *of = value_find(map, "of");
    return !of || rule->kind == RULE_MAX_IMPACT ||
           reader_error(reader, of->at, "'of' is only for 'max_impact'");
}

/* A rule about nothing would always hold. */
static bool has_names(struct reader *reader, const struct value *map, const char *key, struct strings names)
{
    const struct value *list = value_find(map, key);
    return !list || names.count || reader_error(reader, list->at, "'%s' is empty; name a service", key);
}

static bool read_rule(struct reader *reader, const struct value *map, struct rule *rule)
{
    *rule = *(const struct rule *)rule_table.initial;
    rule->at = map->at;
    if (map->kind != VALUE_MAP)
        return reader_error(reader, map->at, "a rule must be a map such as 'protect: [db]', not %s",
                            value_describe_kind(map));
    const struct value *forbid = value_find(map, "forbid");
    return read_map(reader, &rule_table, NULL, map, rule) && read_kind(reader, map, rule) &&
           has_names(reader, map, "protect", rule->protect) && has_names(reader, map, "of", rule->of) &&
           has_names(reader, forbid, "from", rule->forbid.from) &&
           has_names(reader, forbid, "to", rule->forbid.to);
}

void read_rules(struct reader *reader, const struct value *list, struct rule **rules)
{
    for (size_t i = 0; list && list->kind == VALUE_LIST && i < list->count; i++) {
        struct rule rule;
        if (read_rule(reader, &list->items[i], &rule))
            arrput(*rules, rule);
    }
}
