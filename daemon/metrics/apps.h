/* The samples (daemon/metrics/page.h) that come from the store. */
#pragma once

#include "store/store.h"

struct app_samples {
    int64_t most_apps, most_types;
    json_t *page;
    json_t *made_from; /* ranking leaks takes time, so the page is kept until this no longer describes the store */
};

/* A store_task (daemon/offload.h) that brings its context, the app_samples, up to date. */
json_t *app_samples_refresh(struct store *reader, void *samples);
