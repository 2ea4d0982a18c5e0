#include "symbol/sites.h"

#include "profile/builder.h"

site_id sites_add(struct profile *profile, module_id module, struct symbol_answer answer)
{
    site_id site = 0;
    for (const struct symbol_place *place = answer.places + answer.count; place-- > answer.places;) {
        struct function named = {profile_add_text(profile, place->function), module,
                                 profile->modules.items[module].kind};
        function_id function = named.name ? profile_add_function(profile, named)
                                          : profile_add_nameless(profile, module, answer.start);
        site = profile_add_site(profile, (struct site){function, profile_add_text(profile, place->file),
                                                       place->line, site, site != 0});
    }
    return site;
}
