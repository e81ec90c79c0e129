#include <nlohmann/json.hpp>

#include "sim/fields/field.h"

namespace flitsim {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kMostLevels = 128;

Json json_of(const Field& field) {
  switch (field.type()) {
    case Field::Type::null:
      return nullptr;
    case Field::Type::flag:
      return field.flag();
    case Field::Type::integer:
      return field.integer();
    case Field::Type::real:
      return field.number();
    case Field::Type::text:
      return field.text();
    case Field::Type::list:
    case Field::Type::object:
      break;
  }
  Json json = field.type() == Field::Type::list ? Json::array() : Json::object();
  for (const Field& item : field.items()) json.push_back(json_of(item));
  for (const auto& [key, value] : field.members()) json[key] = json_of(value);
  return json;
}

Field field_of(const Json& json, int levels, std::string_view source) {
  if (json.is_null()) return {};
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  if (levels == kMostLevels) throw InputError(std::string(source) + ": the JSON nests too deeply");
  Field field = json.is_array() ? Field::list() : Field::object();
  for (auto inner = json.begin(); inner != json.end(); ++inner) {
    if (json.is_array()) {
      field.push(field_of(*inner, levels + 1, source));
    } else {
      field.set(inner.key(), field_of(*inner, levels + 1, source));
    }
  }
  return field;
}

}  // namespace

std::string to_json(const Field& field, int indent) {
  return json_of(field).dump(indent, ' ', false, Json::error_handler_t::replace);
}

Field parse_json(std::string_view text, std::string_view source) {
  try {
    return field_of(Json::parse(text), 0, source);
  } catch (const Json::exception& error) {
    throw InputError(std::string(source) + ": this is not valid JSON: " + error.what());
  }
}

}  // namespace flitsim
