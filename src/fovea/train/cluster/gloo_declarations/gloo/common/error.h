// Only has to exist; see gloo/context.h.
