#include "isa/index_names.h"

ShortText index_element_text(const IndexName *name, const char *tensor_name, int64_t position)
{
    Shape at = shape_position(&name->box, position);
    for (int32_t axis = 0; axis < at.rank; axis++)
        at.extent[axis] += name->offset[axis];
    return tensor_name ? short_printf("element %s of '%.60s'", shape_text(&at).text, tensor_name)
                       : short_printf("element %s of the computed indices", shape_text(&at).text);
}
