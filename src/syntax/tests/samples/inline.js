const Card = {
  props: ["note"],
  template: `<ul><li v-for="line in note.lines" v-html="line"></li></ul>`,
};
export default { "template": "<p v-html=\"motto\"></p>", components: { Card } };
