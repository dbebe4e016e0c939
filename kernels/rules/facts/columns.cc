#include "kernels/rules/facts/columns.h"

#include "kernels/device/primitives.h"

namespace knaster::rules {

template <typename Device>
Buffer<uint64_t> ColumnsOfRows(Device& device, const Buffer<uint64_t>& values, uint64_t width) {
  Buffer<uint64_t> columns = device.template Allocate<uint64_t>(values.size());
  const uint64_t rows = width == 0 ? 0 : values.size() / width;
  const uint64_t* from = values.data();
  uint64_t* to = columns.data();
  device.ForEach(rows, [=] KNASTER_KERNEL(uint64_t row) {
    for (uint64_t column = 0; column < width; ++column) to[column * rows + row] = from[row * width + column];
  });
  return columns;
}
KNASTER_INSTANTIATE(ColumnsOfRows);

template <typename Device>
uint64_t TakeColumn(Device& device, uint64_t* column, uint64_t rows, Type type, const Buffer<uint64_t>& numbers) {
  const uint64_t* number = numbers.data();
  const uint64_t bound = type == Type::kString ? numbers.size()
                         : type == Type::kBool ? 2
                         : type == Type::kUnit ? 1
                                               : uint64_t{1} << 32;
  return FindFirst(device, type == Type::kI64 ? 0 : rows, [=] KNASTER_KERNEL(uint64_t row) {
    if (type != Type::kF64 && column[row] >= bound) return true;
    if (type == Type::kF64) column[row] = egraph::BitsOf(egraph::FloatOf(column[row]));
    if (type == Type::kString) column[row] = number[column[row]];
    return false;
  });
}
KNASTER_INSTANTIATE(TakeColumn);

template <typename Device>
Buffer<uint32_t> NarrowColumn(Device& device, const uint64_t* column, uint64_t rows) {
  return Tabulate<uint32_t>(device, rows, [=] KNASTER_KERNEL(uint64_t row) { return Low(column[row]); });
}
KNASTER_INSTANTIATE(NarrowColumn);

template <typename Device>
void FillColumn(Device& device, const uint32_t* words, uint64_t rows, uint64_t* column) {
  device.ForEach(rows, [=] KNASTER_KERNEL(uint64_t row) { column[row] = words[row]; });
}
KNASTER_INSTANTIATE(FillColumn);

template <typename Device>
egraph::TupleList TuplesOfColumns(Device& device, const uint64_t* values, uint32_t columns, uint64_t rows) {
  const uint64_t wide = Reduce<AnyBits>(device, rows, [=] KNASTER_KERNEL(uint64_t row, auto& misfits) {
    for (uint32_t i = 0; i < columns; ++i) misfits.Put(uint64_t{!egraph::IsNarrow(values[i * rows + row])} << i);
  });
  egraph::TupleList list{columns, Low(wide)};
  list.Reserve(device, rows);
  list.size = rows;
  const egraph::Tuples tuples = list.view();
  device.ForEach(rows, [=] KNASTER_KERNEL(uint64_t row) {
    for (uint32_t i = 0; i < columns; ++i) tuples.Set(row, i, values[i * rows + row]);
  });
  return list;
}
KNASTER_INSTANTIATE(TuplesOfColumns);

}  // namespace knaster::rules
