// These say which cubesim this is. The build makes the file that defines them.
#pragma once

// The second is a hash of its sources.
extern const char cubesim_version_text[], cubesim_build_text[];
