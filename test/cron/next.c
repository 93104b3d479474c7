/* For each line of `ZONE AFTER EXPRESSION`, prints the next time, or why the expression is refused. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cron.h"
#include "base/memory.h"

int main(void)
{
    for (char line[1024]; fgets(line, sizeof line, stdin);) {
        char *expression = line, *zone = strsep(&expression, " "), *after = strsep(&expression, " ");
        AUTO_TEXT struct text problem = {0};
        struct cron cron;
        if (!expression)
            return 2;
        if (cron_parse(expression, &cron, &problem))
            printf("%lld\n", (long long)cron_next(&cron, zone, strtoll(after, NULL, 10)));
        else
            puts(problem.bytes);
    }
    return 0;
}
