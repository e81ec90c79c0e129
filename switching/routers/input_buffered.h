#pragma once

// All that a router with input buffers is written against.

#include "switching/kernel/engine.h"
#include "switching/router.h"
#include "switching/routers/input_buffered/allocation.h"
#include "switching/routers/input_buffered/arrivals.h"
#include "switching/routers/input_buffered/blockers.h"
#include "switching/routers/input_buffered/departures.h"
#include "switching/routers/input_buffered/router.h"
