#pragma once

#include "regions/channel.h"

/* From its first call on, this process counts in the choice of setting, even outside regions. */
void perwatt_switch_join(struct PerwattChannel* channel);

/* Tell the supervisor that this process has entered or left a region with a setting of its own,
 * and wait until the knobs are set. `region` is 1 + its slot. Only the first thread of a process to
 * call these has any effect. */
void perwatt_switch_in(struct PerwattChannel* channel, uint32_t region);
void perwatt_switch_out(struct PerwattChannel* channel, uint32_t region);
